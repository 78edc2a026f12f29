/* The kernel's printf of one integer, and its padding of a string. Nothing here holds any state. */
#pragma once

#include "base/digits.h"
#include "base/text.h"
#include "event/printf/spec.h"

/* Cuts and pads the text from `start` on, as %s does. */
void print_fit(struct text *out, char *start, const struct spec *spec);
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
