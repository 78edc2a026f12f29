#include "event/printf/printf.h"

#define SYMBOL_LETTERS "SsBFf"
#define OTHER_LETTERS "ehbMmIiUaRrEVN4dtCDgGOA" /* that ask for more than the address */

/* Returns its place among the letters; -1 if none of them comes next. */
static int take_one_of(struct view *format, const char *letters)
{
	for (int i = 0; format->size && letters[i]; i++) {
		if (format->data[0] == letters[i]) {
			*format = view_after(*format, 1);
			return i;
		}
	}
	return -1;
}

static bool parse_amount(struct view *format, int32_t *amount, bool *is_argument)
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

static uint8_t parse_size(struct view *format, const struct machine *machine)
{
	if (take_prefix(format, "h"))
		return take_prefix(format, "h") ? 1 : 2;
	if (take_prefix(format, "ll") || take_prefix(format, "L"))
		return 8;
	return take_one_of(format, "lzZt") >= 0 ? (uint8_t)machine->long_size : 4;
}

static bool is_alphanumeric(char c)
{
	return is_letter(c) || is_digit(c);
}

/* The kernel takes every letter and digit after %p, and ignores those that it does not know. */
static void parse_pointer(struct view *format, const struct machine *machine, struct spec *spec)
{
	struct view suffix = take_while(format, is_alphanumeric);

	memcpy(spec->suffix, suffix.data, MIN(suffix.size, sizeof(spec->suffix) - 1));
	spec->size = (uint8_t)machine->long_size;
	if (kernel_has(machine, QUIRK_NULL_POINTER_WORD) && spec->suffix[0] != 'K' &&
	    spec->suffix[0] != 'x')
		spec->null_width = (uint8_t)(2 * spec->size);
	spec->is_address = !suffix.size || !strchr(SYMBOL_LETTERS OTHER_LETTERS, spec->suffix[0]);
	if (spec->is_address && !spec->null_width)
		spec_as_address(spec);
}

bool spec_parse(struct view *format, const struct machine *machine, struct spec *spec)
{
	static const enum conversion conversions[] = {
		CONVERT_DECIMAL, CONVERT_DECIMAL,   CONVERT_DECIMAL,
		CONVERT_HEX,     CONVERT_UPPER_HEX, CONVERT_OCTAL,
		CONVERT_STRING,  CONVERT_CHAR,      CONVERT_POINTER,
	};
	bool *const flags[] = { &spec->left, &spec->plus, &spec->space, &spec->alternate,
		                &spec->zero };
	int letter;

	*spec = (struct spec){ .width = -1, .precision = -1 };
	while ((letter = take_one_of(format, "-+ #0")) >= 0)
		*flags[letter] = true;
	if (!parse_amount(format, &spec->width, &spec->width_is_argument) ||
	    (take_prefix(format, ".") &&
	     !parse_amount(format, &spec->precision, &spec->precision_is_argument)))
		return false;
	spec->size = parse_size(format, machine);
	letter = take_one_of(format, "diuxXoscp");
	if (letter < 0)
		return false;
	spec->conversion = conversions[letter];
	spec->is_signed = letter < 2;
	spec->decorated = spec->plus || spec->space || spec->alternate || spec->width >= 0 ||
	                  spec->precision >= 0 || spec->width_is_argument ||
	                  spec->precision_is_argument;
	if (spec->conversion == CONVERT_POINTER)
		parse_pointer(format, machine, spec);
	return true;
}

void spec_set_amounts(struct spec *spec, int32_t width, int32_t precision)
{
	if (spec->width_is_argument) {
		spec->left |= width < 0;
		spec->width = (int32_t)MIN(llabs(width), MAX_PRINTF_WIDTH);
	}
	if (spec->precision_is_argument)
		spec->precision = MIN(MAX(precision, 0), MAX_PRINTF_WIDTH);
}

void spec_as_address(struct spec *spec)
{
	spec->conversion = CONVERT_HEX;
	spec->decorated = true;
	if (spec->width < 0 && !spec->width_is_argument) {
		spec->width = 2 * spec->size;
		spec->zero = true;
	}
}

bool spec_is_symbol(const struct spec *spec)
{
	return spec->conversion == CONVERT_POINTER && !spec->is_address &&
	       strchr(SYMBOL_LETTERS, spec->suffix[0]);
}

HOT_INLINE char *put_digits(char *at, enum conversion conversion, uint64_t value)
{
	if (conversion == CONVERT_DECIMAL)
		return put_decimal(at, value);
	if (conversion == CONVERT_HEX)
		return put_hex(at, value);
	return at + sprintf(at, conversion == CONVERT_OCTAL ? "%jo" : "%jX", (uintmax_t)value);
}

/* Unlike libc, the kernel prints "0x0" for %#x, and pads with zeros despite a precision. */
OUT_OF_LINE static void print_decorated(struct text *out, const struct spec *spec,
                                        uint64_t magnitude, bool negative)
{
	char digits[2 * READ_SLACK];
	int count = (int)(put_digits(digits, spec->conversion, magnitude) - digits);
	int zeros = MAX(spec->precision - count, 0), prefix_size = 0;
	const char *prefix = "\0";

	if (negative || (spec->is_signed && (spec->plus || spec->space))) {
		prefix = negative ? "-" : spec->plus ? "+" : " ";
		prefix_size = 1;
	} else if (spec->alternate && spec->conversion != CONVERT_DECIMAL) {
		prefix = spec->conversion == CONVERT_UPPER_HEX ? "0X" : "0x";
		prefix_size = spec->conversion == CONVERT_OCTAL ? magnitude != 0 : 2;
	}
	int padding = MAX(spec->width - prefix_size - zeros - count, 0);

	if (!spec->left && !spec->zero)
		text_fill(out, ' ', (size_t)padding);
	text_commit(out, (char *)memcpy(out->at, prefix, 2) + prefix_size);
	text_fill(out, '0', (size_t)(!spec->left && spec->zero ? zeros + padding : zeros));
	text_put_padded(out, digits, (size_t)count);
	if (spec->left)
		text_fill(out, ' ', (size_t)padding);
}

void print_number(struct text *out, const struct spec *spec, uint64_t bits)
{
	bits = extend(bits, spec->size, spec->is_signed);
	bool negative = spec->is_signed && (int64_t)bits < 0;

	if (spec->decorated || negative)
		print_decorated(out, spec, negative ? -bits : bits, negative);
	else
		text_commit(out, put_digits(out->at, spec->conversion, bits));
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

/* ---- The packed arguments of trace_printk() ---- */

struct packed {
	const struct machine *machine;
	struct value args;
	size_t at;
};

/* An integer of that size, or with 0 a string. */
static struct value unpack(struct packed *packed, uint32_t size)
{
	size_t at = size ? (size_t)align_up(packed->at, MIN(size, 4)) : packed->at;

	packed->at = at + size;
	if (at + MAX(size, 1) > packed->args.size)
		return unknown_value(view_of("missing argument"), FTD_UNKNOWN_OTHER);
	if (size)
		return number_value(
			load_uint(packed->args.bytes + at, size, packed->machine->big_endian));
	struct value string = bytes_value(packed->args.bytes + at, packed->args.size - at);

	packed->at += value_string(string).size + 1;
	return string;
}

static struct value unpack_argument(struct packed *packed, struct spec *spec)
{
	int32_t width = spec->width_is_argument ? (int32_t)unpack(packed, 4).bits : 0;
	int32_t precision = spec->precision_is_argument ? (int32_t)unpack(packed, 4).bits : 0;

	spec_set_amounts(spec, width, precision);
	/* A %p that follows its pointer may have been printed at once, and stored as text. */
	if (spec->suffix[0] && !strchr("SsFfxKe", spec->suffix[0]) &&
	    kernel_has(packed->machine, QUIRK_BPRINT_STORES_TEXT))
		*spec = (struct spec){ .conversion = CONVERT_STRING };
	if (spec->conversion == CONVERT_STRING)
		return unpack(packed, 0);
	return unpack(packed, spec->conversion == CONVERT_CHAR ? 1 : spec->size);
}

void print_binary(struct lookup *lookup, struct text *out, struct view format, struct value args)
{
	struct packed packed = { &lookup->facts->machine, args, 0 };
	struct view literal;
	struct spec spec;

	while (take_until(&format, '%', &literal)) {
		text_put(out, literal.data, literal.size);
		if (take_prefix(&format, "%")) {
			text_putc(out, '%');
		} else if (format.size && spec_parse(&format, packed.machine, &spec)) {
			print_value(lookup, out, &spec, unpack_argument(&packed, &spec));
		} else if (format.size) {
			lookup->unknown |= FTD_UNKNOWN_OTHER;
			text_puts(out, "<?bad conversion>\n");
			return;
		}
	}
}
