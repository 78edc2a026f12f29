#include "event/printf/number.h"

static unsigned count_digits(const struct spec *spec, uint64_t magnitude)
{
	if (spec->conversion == CONVERT_DECIMAL)
		return decimal_length(magnitude);
	if (spec->conversion == CONVERT_OCTAL)
		return (66 - (unsigned)__builtin_clzll(magnitude | 1)) / 3;
	return hex_length(magnitude);
}

/* Unlike libc, the kernel prints "0x0" for %#x, and pads with zeros despite a precision. */
size_t print_number_lead(struct text *out, const struct spec *spec, uint64_t magnitude,
                         bool negative)
{
	int digits = (int)count_digits(spec, magnitude), zeros = MAX(spec->precision - digits, 0);
	const char *prefix = "\0";
	int prefix_size = 0;

	if (negative || (spec->is_signed && (spec->plus || spec->space))) {
		prefix = negative ? "-" : spec->plus ? "+" : " ";
		prefix_size = 1;
	} else if (spec->alternate && spec->conversion != CONVERT_DECIMAL) {
		prefix = spec->conversion == CONVERT_UPPER_HEX ? "0X" : "0x";
		prefix_size = spec->conversion == CONVERT_OCTAL ? magnitude != 0 : 2;
	}
	int padding = MAX(spec->width - prefix_size - zeros - digits, 0);

	if (!spec->left && spec->zero)
		zeros += padding;
	else if (!spec->left)
		text_fill(out, ' ', (size_t)padding);
	memcpy(out->at, prefix, 2);
	text_commit(out, out->at + prefix_size);
	text_fill(out, '0', (size_t)zeros);
	return spec->left ? (size_t)padding : 0;
}

void print_rare_digits(struct text *out, const struct spec *spec, uint64_t magnitude)
{
	text_printf(out, spec->conversion == CONVERT_OCTAL ? "%jo" : "%jX", (uintmax_t)magnitude);
}

void print_fit(struct text *out, char *start, const struct spec *spec)
{
	if (spec->precision >= 0 && out->at - start > spec->precision)
		out->at = start + spec->precision;
	size_t size = (size_t)(out->at - start);

	if (spec->width <= 0 || (size_t)spec->width <= size)
		return;
	size_t padding = (size_t)spec->width - size;

	text_fill(out, ' ', padding);
	if (!spec->left && !out->overflowed) {
		memmove(start + padding, start, size);
		memset(start, ' ', padding);
	}
}
