/*
 * The kernel's printf (lib/vsprintf.c), one conversion at a time, at the traced machine's word
 * size and with pointers unhashed.
 */
#pragma once

#include "base/digits.h"
#include "event/printf/lookup.h"

enum conversion {
	CONVERT_DECIMAL,
	CONVERT_HEX,
	CONVERT_UPPER_HEX,
	CONVERT_OCTAL,
	CONVERT_STRING,
	CONVERT_CHAR,
	CONVERT_POINTER, /* %p with a suffix that changes its meaning */
};

struct spec {
	enum conversion conversion;
	uint8_t size; /* of the argument, or of what %pa points to */
	bool is_signed;
	bool is_address; /* a plain %p, which is converted as hex */
	bool left, plus, space, alternate, zero;
	bool width_is_argument, precision_is_argument;
	bool decorated;           /* more than digits and a minus sign */
	int32_t width, precision; /* -1 if absent */
	char suffix[8];           /* the letters after %p */
};

/* Parses what follows a '%'. False if the kernel would not know it, or it is past our limit. */
bool spec_parse(struct span *format, const struct machine *machine, struct spec *spec);
/* For a '*'. Values past MAX_PRINTF_WIDTH are clamped to it. */
void spec_set_width(struct spec *spec, uint64_t argument);
void spec_set_precision(struct spec *spec, uint64_t argument);

/* Cuts and pads the text from `start` on, as %s does. */
void print_fit(struct text *out, char *start, const struct spec *spec);
void print_other(struct printer *printer, struct text *out, const struct spec *spec,
                 struct value value);
/* Writes what goes before a number's digits. Returns how many spaces go after them. */
size_t print_number_lead(struct text *out, const struct spec *spec, uint64_t magnitude,
                         bool negative);
void print_rare_digits(struct text *out, const struct spec *spec, uint64_t magnitude);

HOT_INLINE void print_number(struct text *out, const struct spec *spec, uint64_t bits)
{
	bits = extend(bits, spec->size, spec->is_signed);
	bool negative = spec->is_signed && (int64_t)bits < 0;
	uint64_t magnitude = negative ? -bits : bits;
	size_t spaces = 0;

	if (spec->decorated || negative)
		spaces = print_number_lead(out, spec, magnitude, negative);
	if (spec->conversion == CONVERT_DECIMAL)
		text_commit(out, put_decimal(out->at, magnitude));
	else if (spec->conversion == CONVERT_HEX)
		text_commit(out, put_hex(out->at, magnitude));
	else
		print_rare_digits(out, spec, magnitude);
	if (spaces)
		text_fill(out, ' ', spaces);
}

HOT_INLINE void print_value(struct printer *printer, struct text *out, const struct spec *spec,
                            struct value value)
{
	char *start = out->at;

	if (spec->conversion < CONVERT_STRING && value.kind == VALUE_NUMBER) {
		print_number(out, spec, value.bits);
	} else if (spec->conversion == CONVERT_STRING && value.kind == VALUE_BYTES) {
		text_put_string(out, value.bytes, value.size);
		if (spec->decorated)
			print_fit(out, start, spec);
	} else {
		print_other(printer, out, spec, value);
	}
}
