#include "event/printf/printf.h"

#include "event/printf/pointer.h"

static void print_string_at(struct lookup *lookup, struct text *out, const struct spec *spec,
                            uint64_t address)
{
	struct view string = lookup_string(lookup, address);
	const char *fault = pointer_fault(&lookup->facts->machine, address);
	char *start = out->at;

	if (!string.data && !fault) {
		/* printk_formats has only the strings that the kernel's code marks for it. */
		bool has_file = lookup->facts->contents->sides[SIDE_PRINTK_FORMATS].data;

		print_unknown_number(lookup, out, has_file ? FTD_UNKNOWN_OTHER : FTD_UNKNOWN_STRING,
		                     address);
		return;
	}
	if (!string.data)
		string = view_of(fault);
	text_put(out, string.data, string.size);
	print_fit(out, start, spec);
}

void print_other(struct lookup *lookup, struct text *out, const struct spec *spec,
                 struct value value)
{
	struct spec whole = *spec;
	char *start = out->at;

	if (value.kind == VALUE_UNKNOWN) {
		print_unknown(lookup, out, value);
	} else if (spec->conversion == CONVERT_POINTER) {
		print_pointer(lookup, out, spec, value);
	} else if (value.kind == VALUE_BYTES) {
		print_unknown(lookup, out, not_a_number(value));
	} else if (spec->conversion == CONVERT_STRING) {
		print_string_at(lookup, out, spec, value.bits);
	} else {
		whole.precision = -1;
		text_putc(out, (char)value.bits);
		print_fit(out, start, &whole);
	}
}
