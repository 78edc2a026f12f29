#include "event/printf/printf.h"

#include "event/printf/pointer.h"

static void print_string_at(struct lookup *lookup, struct text *out, const struct spec *spec,
                            uint64_t address)
{
	struct view string = lookup_string(lookup, address);
	const char *fault = pointer_fault(&lookup->facts->machine, address);
	char *start = out->at;

	if (!string.data && !fault) {
		print_unknown_number(out, address);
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
		print_unknown(out, value_string(value));
	} else if (spec->conversion == CONVERT_POINTER) {
		print_pointer(lookup, out, spec, value);
	} else if (value.kind == VALUE_BYTES) {
		print_unknown(out, view_of("address"));
	} else if (spec->conversion == CONVERT_STRING) {
		print_string_at(lookup, out, spec, value.bits);
	} else {
		whole.precision = -1;
		text_putc(out, (char)value.bits);
		print_fit(out, start, &whole);
	}
}
