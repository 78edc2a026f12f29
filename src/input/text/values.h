/*
 * The values that a line shows. A pattern (patterns.h) gives each a name and a type. Without one,
 * the line's own name=value pairs do, and a value has every type that it could be.
 */
#pragma once

#include "base/bytes.h"

#define MAX_VALUES 48

/* A field has the first type that all of its values have. */
enum shown_type {
	SHOWN_INT,
	SHOWN_SIGNED,
	SHOWN_UNSIGNED,
	SHOWN_HEX,
	SHOWN_PREFIXED_HEX,
	SHOWN_POINTER,
	SHOWN_RESULT, /* of a system call, in hex */
	SHOWN_DEVICE,
	SHOWN_HEX_DEVICE,
	SHOWN_TASK_STATE,
	SHOWN_SOFTIRQ,
	SHOWN_BOOL,
	SHOWN_HANDLED,
	SHOWN_LOCK_FLAGS,
	SHOWN_LOCK_TYPE,
	SHOWN_TIMER_CONTEXT,
	SHOWN_SCSI_RESULT,
	SHOWN_FUNCTION,    /* its name, without any offset */
	SHOWN_CALL_SITE,   /* with the offset */
	SHOWN_KERNEL_TEXT, /* a string that the kernel's record has the address of */
	SHOWN_ARGUMENTS,   /* six longs */
	SHOWN_STACK,       /* its text is an array of addresses */
	SHOWN_COMM,
	SHOWN_STRING, /* every value can be one */
	SHOWN_TYPES,
};

#define TYPES(type) (1U << (type) | 1U << SHOWN_STRING)

struct text_value {
	struct view name, text;
	uint64_t number;
	uint32_t types;
};

struct text_values {
	size_t count;
	struct text_value items[MAX_VALUES];
};

struct value_word {
	const char *text;
	uint64_t number;
};

struct shown_kind {
	char letter;             /* after the % in a pattern */
	uint8_t size;            /* in a record; a string's locator takes 4 */
	const char *declaration; /* in a format file. Here and below, @ is the field's name */
	const char *conversion, *arguments; /* in a print fmt */
	const struct value_word *words;
};

extern const struct shown_kind shown_kinds[SHOWN_TYPES];

/* Takes a value of any type but the strings, whose ends only what follows them can tell. */
bool take_value(struct view *rest, enum shown_type type, struct text_value *value);
/* The same for SHOWN_ARGUMENTS, which needs room for them. */
bool take_arguments(struct view *rest, uint64_t arguments[6]);
/* Adds "name=value" and "name 12". With `all_hex`, numbers are as a system call has them. */
void add_pairs(struct text_values *values, struct view text, bool all_hex);
