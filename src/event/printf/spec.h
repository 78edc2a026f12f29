/*
 * One conversion of the kernel's printf, such as "%-08lx" or "%pISpc", parsed. A spec is a plain
 * value.
 */
#pragma once

#include "kernel/machine.h"

enum conversion {
	CONVERT_DECIMAL,
	CONVERT_HEX,
	CONVERT_UPPER_HEX,
	CONVERT_OCTAL,
	CONVERT_STRING,
	CONVERT_CHAR,
	CONVERT_POINTER, /* a %p that may be more than hex digits */
};

struct spec {
	enum conversion conversion;
	uint8_t size; /* of the argument, or of what %pa points to */
	bool is_signed;
	bool is_address; /* a plain %p */
	bool left, plus, space, alternate, zero;
	bool width_is_argument, precision_is_argument;
	uint8_t null_width;       /* if it is not 0, a NULL %p is "(null)", padded to that */
	bool decorated;           /* more than digits and a minus sign */
	int32_t width, precision; /* -1 if absent */
	char suffix[8];           /* the letters after %p */
};

/* Parses what follows a '%'. False if the kernel would not know it, or it is past our limit. */
bool spec_parse(struct view *format, const struct machine *machine, struct spec *spec);
/* For a '*'. Values past MAX_PRINTF_WIDTH are clamped to it. */
void spec_set_width(struct spec *spec, uint64_t argument);
void spec_set_precision(struct spec *spec, uint64_t argument);

/* Turns the spec into the hex conversion that prints a plain %p. */
void spec_as_address(struct spec *spec);
/* Whether it is a %p that prints an address by its name. */
bool spec_is_symbol(const struct spec *spec);
