/* SCSI and NVMe both print a command as a list of name=value, so they share its description. */
#pragma once

#include "event/helpers/helper.h"

enum command_radix {
	COMMAND_DECIMAL,
	COMMAND_HEX,      /* 0x%x */
	COMMAND_HEX_BYTE, /* %02x */
};

/* Words that follow a value, as in "zsa=4:reset zone". A value without any is "reserved". */
struct command_meanings {
	uint32_t since;
	const char *of[17];
};

/* A command's layout is an array of these that ends with a NULL name. */
struct command_field {
	const char *name;
	uint8_t at, size;
	uint8_t shift;
	uint32_t mask; /* applied after the shift; 0 keeps every bit */
	enum command_radix radix;
	uint64_t (*convert)(uint64_t value); /* for what a shift and a mask cannot say */
	const struct command_meanings *meanings;
};

/* Whether `command` holds every field. The kernel would read on into the bytes that follow it. */
bool command_has_fields(struct value command, const struct command_field *fields);
/* The caller has checked command_has_fields(). */
void command_print_fields(struct helper_call *call, struct value command,
                          const struct command_field *fields, bool big_endian,
                          const char *separator);
