/*
 * The kernel's printf (lib/vsprintf.c), one conversion at a time, at the traced machine's word
 * size and with pointers unhashed. Nothing here holds any state.
 */
#pragma once

#include "event/printf/lookup.h"
#include "event/printf/number.h"

void print_other(struct lookup *lookup, struct text *out, const struct spec *spec,
                 struct value value);

/*
 * trace_printk() stores its arguments packed, and the kernel's bstr_printf() prints them later.
 * `args` is 4-byte aligned in the kernel, and has READ_SLACK.
 */
void print_binary(struct lookup *lookup, struct text *out, struct view format, struct value args);

HOT_INLINE void print_value(struct lookup *lookup, struct text *out, const struct spec *spec,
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
		print_other(lookup, out, spec, value);
	}
}
