/*
 * The kernel's printf (lib/vsprintf.c), one conversion at a time, at the traced machine's word
 * size and with pointers unhashed. Nothing here holds any state.
 */
#pragma once

#include "event/printf/lookup.h"

enum conversion {
	CONVERT_DECIMAL,
	CONVERT_HEX,
	CONVERT_UPPER_HEX,
	CONVERT_OCTAL,
	CONVERT_STRING,
	CONVERT_CHAR,
	CONVERT_POINTER, /* a %p that may be more than hex digits */
};

/* One conversion, such as "%-08lx" or "%pISpc", parsed. */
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
/* Sets those that are a '*'. Values past MAX_PRINTF_WIDTH are clamped to it. */
void spec_set_amounts(struct spec *spec, int32_t width, int32_t precision);

/* Turns the spec into the hex conversion that prints a plain %p. */
void spec_as_address(struct spec *spec);
/* Whether it is a %p that prints an address by its name. */
bool spec_is_symbol(const struct spec *spec);

void print_number(struct text *out, const struct spec *spec, uint64_t bits);
/* Cuts and pads the text from `start` on, as %s does. */
void print_fit(struct text *out, char *start, const struct spec *spec);
/* Any conversion but those that print_value does itself. */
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

/* pointer.c: the kinds of %p, as Documentation/core-api/printk-formats.rst lists them. */
void print_pointer(struct lookup *lookup, struct text *out, const struct spec *spec,
                   struct value value);
/* What the kernel prints instead of following a bad pointer; NULL if it would follow this one. */
const char *pointer_fault(const struct machine *machine, uint64_t address);
/* As %*pb. False, having written nothing, if the bytes are too few. */
bool print_bitmap(struct text *out, const struct machine *machine, struct value bitmap,
                  size_t bits);
/* All the hex digits of the integer of that size at `at`. */
void print_hex_word(struct text *out, const struct machine *machine, const uint8_t *at,
                    uint32_t size);
/* With a dot for each byte that is not printable. */
void print_dotted(struct text *out, const uint8_t *bytes, size_t size);
