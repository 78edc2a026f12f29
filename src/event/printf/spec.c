#include "event/printf/spec.h"

#include "base/bounds.h"
#include "base/lines.h"
#include "kernel/quirks.h"

#define SYMBOL_LETTERS "SsBFf"
#define OTHER_LETTERS "ehbMmIiUaRrEVN4dtCDgGOA" /* that ask for more than the address */

static void parse_flags(struct view *format, struct spec *spec)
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
static void parse_pointer(struct view *format, const struct machine *machine, struct spec *spec)
{
	size_t length = 0;

	while (length < format->size &&
	       (is_letter(format->data[length]) || is_digit(format->data[length])))
		length++;
	memcpy(spec->suffix, format->data, MIN(length, sizeof(spec->suffix) - 1));
	*format = view_after(*format, length);
	spec->size = (uint8_t)machine->long_size;
	if (kernel_has(machine, QUIRK_NULL_POINTER_WORD) && spec->suffix[0] != 'K' &&
	    spec->suffix[0] != 'x')
		spec->null_width = (uint8_t)(2 * spec->size);
	spec->is_address = !length || !strchr(SYMBOL_LETTERS OTHER_LETTERS, spec->suffix[0]);
	if (spec->is_address && !spec->null_width)
		spec_as_address(spec);
}

bool spec_parse(struct view *format, const struct machine *machine, struct spec *spec)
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
	*format = view_after(*format, 1);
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
