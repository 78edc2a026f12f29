/* Keeps text from a trace harmless, in JSON and on a terminal. */
#pragma once

#include "base/text.h"

void escape_json_slowly(struct text *text, char *start);

/* Rewrites the text from `start` on for a JSON string. A byte that is not UTF-8 becomes U+FFFD. */
HOT_INLINE void escape_json(struct text *text, char *start)
{
	const uint64_t ones = 0x0101010101010101ULL;

	/* Spaces after the end let the last word be looked at whole. */
	memset(text->at, ' ', 8);
	for (char *at = start; at < text->at; at += 8) {
		uint64_t word = load64(at, false);

		if (UNLIKELY(((word - ' ' * ones) | ((word ^ '"' * ones) - ones) |
		              ((word ^ '\\' * ones) - ones) | (word + ones) | word) &
		             0x80 * ones)) {
			escape_json_slowly(text, at);
			return;
		}
	}
}

static inline void put_json_string(struct text *text, struct view string)
{
	text_putc(text, '"');
	char *start = text->at;

	text_put(text, string.data, string.size);
	escape_json(text, start);
	text_putc(text, '"');
}

struct escaped_byte {
	char text[5];
};

/* As /dev/kmsg gives it: a backslash, and all that is not printable ASCII, becomes \xNN. */
static inline struct escaped_byte escape_byte(char c)
{
	static const char digits[] = "0123456789abcdef";

	if (c >= ' ' && c <= '~' && c != '\\')
		return (struct escaped_byte){ { c } };
	return (struct escaped_byte){ { '\\', 'x', digits[(uint8_t)c >> 4], digits[c & 15] } };
}

/* Rewrites controls other than tab and newline, and bytes that are not UTF-8, as \xNN. */
void escape_controls(struct text *text, char *start);
/* For a message, which must stay one line of the same length: each such byte becomes '?'. */
void mask_controls(char *string);
