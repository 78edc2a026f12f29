#include "base/escape.h"

/* The size of the well-formed UTF-8 character at `bytes`; 0 if there is none. */
static size_t character_size(const uint8_t *bytes, size_t size, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));

	*code = bytes[0] & (0x7fU >> length);
	if (!length)
		return 1;
	if (length == 1 || length > MIN(size, 4))
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	return *code >= least[length] && *code <= 0x10ffff && (*code < 0xd800 || *code > 0xdfff)
	               ? length
	               : 0;
}

/* Also those that end a line, or turn the direction of what follows. */
static bool is_control(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

void mask_controls(char *string)
{
	for (size_t left = strlen(string), size; left; string += size, left -= size) {
		uint32_t code;

		size = character_size((uint8_t *)string, left, &code);
		if (!size || is_control(code))
			memset(string, '?', size = MAX(size, 1));
	}
}

typedef void escaper(struct text *out, const uint8_t *bytes, size_t size, uint32_t code);

/* Writes the new text after the old, then moves it into place. */
static void rewrite(struct text *text, char *start, escaper *escape)
{
	char *end = text->at;
	uint32_t code;

	for (const uint8_t *at = (uint8_t *)start; at < (uint8_t *)end;) {
		size_t size = character_size(at, (size_t)((uint8_t *)end - at), &code);

		escape(text, at, size, code);
		at += MAX(size, 1);
	}
	text_move_back(text, start, end);
}

static void for_json(struct text *out, const uint8_t *bytes, size_t size, uint32_t code)
{
	if (!size) {
		text_puts(out, "\\ufffd");
	} else if (code == '"' || code == '\\' || code == '\n' || code == '\t') {
		text_putc(out, '\\');
		text_putc(out, (char)(code == '\n' ? 'n' : code == '\t' ? 't' : code));
	} else if (is_control(code)) {
		text_puts(out, "\\u");
		text_commit(out, put_hex_fixed(out->at, code, 4));
	} else {
		text_put(out, bytes, size);
	}
}

static void for_terminal(struct text *out, const uint8_t *bytes, size_t size, uint32_t code)
{
	if (size && (!is_control(code) || code == '\n' || code == '\t')) {
		text_put(out, bytes, size);
		return;
	}
	for (size_t i = 0; i < MAX(size, 1); i++)
		text_puts(out, escape_byte((char)bytes[i]).text);
}

void escape_json_slowly(struct text *text, char *start)
{
	rewrite(text, start, for_json);
}

void escape_controls(struct text *text, char *start)
{
	while (start < text->at && ((*start >= ' ' && *start < 0x7f) || *start == '\n'))
		start++;
	rewrite(text, start, for_terminal);
}
