#include "event/printf/printf.h"

#include "base/bounds.h"
#include "base/lines.h"
#include "event/printf/pointer.h"

static void parse_flags(struct span *format, struct spec *spec)
{
	for (;;) {
		if (take_prefix(format, "-"))
			spec->left = true;
		else if (take_prefix(format, "+"))
			spec->plus = true;
		else if (take_prefix(format, " "))
			spec->space = true;
		else if (take_prefix(format, "#"))
			spec->alternate = true;
		else if (take_prefix(format, "0"))
			spec->zero = true;
		else
			return;
	}
}

static bool parse_amount(struct span *format, int32_t *amount, bool *is_argument)
{
	uint64_t number;

	*is_argument = take_prefix(format, "*");
	if (*is_argument || !format->size || !is_digit(format->data[0]))
		return true;
	if (!take_number(format, 10, &number) || number > MAX_PRINTF_WIDTH)
		return false;
	*amount = (int32_t)number;
	return true;
}

static uint8_t parse_size(struct span *format, const struct machine *machine)
{
	static const struct {
		const char *letters;
		uint8_t size; /* 0: a long */
	} sizes[] = { { "hh", 1 }, { "h", 2 }, { "ll", 8 }, { "L", 8 },
		      { "l", 0 },  { "z", 0 }, { "Z", 0 },  { "t", 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		if (take_prefix(format, sizes[i].letters))
			return sizes[i].size ? sizes[i].size : (uint8_t)machine->long_size;
	}
	return 4;
}

/* The kernel takes every letter and digit after %p, and ignores those that it does not know. */
static void parse_pointer(struct span *format, const struct machine *machine, struct spec *spec)
{
	size_t length = 0;

	while (length < format->size &&
	       (is_letter(format->data[length]) || is_digit(format->data[length])))
		length++;
	memcpy(spec->suffix, format->data, MIN(length, sizeof(spec->suffix) - 1));
	*format = span_after(*format, length);
	spec->size = (uint8_t)machine->long_size;
	if (!pointer_is_extended(spec->suffix))
		pointer_as_address(spec);
}

bool spec_parse(struct span *format, const struct machine *machine, struct spec *spec)
{
	static const char letters[] = "diuxXoscp";
	static const enum conversion conversions[] = {
		CONVERT_DECIMAL, CONVERT_DECIMAL,   CONVERT_DECIMAL,
		CONVERT_HEX,     CONVERT_UPPER_HEX, CONVERT_OCTAL,
		CONVERT_STRING,  CONVERT_CHAR,      CONVERT_POINTER,
	};

	*spec = (struct spec){ .width = -1, .precision = -1 };
	parse_flags(format, spec);
	if (!parse_amount(format, &spec->width, &spec->width_is_argument) ||
	    (take_prefix(format, ".") &&
	     !parse_amount(format, &spec->precision, &spec->precision_is_argument)))
		return false;
	spec->size = parse_size(format, machine);
	const char *letter =
		format->size ? memchr(letters, format->data[0], sizeof(letters) - 1) : NULL;

	if (!letter)
		return false;
	*format = span_after(*format, 1);
	spec->conversion = conversions[letter - letters];
	spec->is_signed = *letter == 'd' || *letter == 'i';
	spec->decorated = spec->plus || spec->space || spec->alternate || spec->width >= 0 ||
	                  spec->precision >= 0 || spec->width_is_argument ||
	                  spec->precision_is_argument;
	if (spec->conversion == CONVERT_POINTER)
		parse_pointer(format, machine, spec);
	return true;
}

void spec_set_width(struct spec *spec, uint64_t argument)
{
	int64_t width = (int32_t)argument;

	spec->left |= width < 0;
	spec->width = (int32_t)MIN(width < 0 ? -width : width, MAX_PRINTF_WIDTH);
}

void spec_set_precision(struct spec *spec, uint64_t argument)
{
	spec->precision = MIN(MAX((int32_t)argument, 0), MAX_PRINTF_WIDTH);
}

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

static void print_string_at(struct printer *printer, struct text *out, const struct spec *spec,
                            uint64_t address)
{
	struct span string = printer_find_string(printer, address);
	const char *fault = pointer_fault(&printer->facts->machine, address);
	char *start = out->at;

	if (!string.data && !fault) {
		print_unknown_number(out, address);
		return;
	}
	if (!string.data)
		string = span_of(fault);
	text_put(out, string.data, string.size);
	print_fit(out, start, spec);
}

void print_other(struct printer *printer, struct text *out, const struct spec *spec,
                 struct value value)
{
	struct spec whole = *spec;
	char *start = out->at;

	if (value.kind == VALUE_UNKNOWN) {
		print_unknown(out, value_string(value));
	} else if (spec->conversion == CONVERT_POINTER) {
		print_pointer(printer, out, spec, value);
	} else if (value.kind == VALUE_BYTES) {
		print_unknown(out, span_of("address"));
	} else if (spec->conversion == CONVERT_STRING) {
		print_string_at(printer, out, spec, value.bits);
	} else {
		whole.precision = -1;
		text_putc(out, (char)value.bits);
		print_fit(out, start, &whole);
	}
}
