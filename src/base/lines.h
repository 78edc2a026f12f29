/* Taking text apart: lines, list items and numbers. */
#pragma once

#include "base/bytes.h"

/* Unlike <ctype.h>, these do not depend on the caller's locale. */
static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_letter(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool is_word(char c)
{
	return is_letter(c) || is_digit(c) || c == '_';
}

static inline bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool is_printable(char c)
{
	return c >= ' ' && c <= '~';
}

/* Takes what comes before the next `separator`, and the separator. False if nothing is left. */
static inline bool take_until(struct span *rest, char separator, struct span *piece)
{
	if (!rest->size)
		return false;
	const char *end = memchr(rest->data, separator, rest->size);

	*piece = (struct span){ rest->data, end ? (size_t)(end - rest->data) : rest->size };
	rest->data += piece->size + (end != NULL);
	rest->size -= piece->size + (end != NULL);
	return true;
}

static inline bool take_line(struct span *rest, struct span *line)
{
	return take_until(rest, '\n', line);
}

static inline struct span span_after(struct span span, size_t count)
{
	return (struct span){ span.data + count, span.size - count };
}

static inline bool take_prefix(struct span *rest, const char *prefix)
{
	size_t size = strlen(prefix);

	if (rest->size < size || memcmp(rest->data, prefix, size) != 0)
		return false;
	*rest = span_after(*rest, size);
	return true;
}

/* False if there is no digit, or the number needs more than 64 bits. `base` is at most 16. */
bool take_number(struct span *rest, unsigned base, uint64_t *number);
/* A number as C writes it, in base 8, 10 or 16. */
bool take_c_number(struct span *rest, uint64_t *number);
struct span trim(struct span span);
uint64_t span_hash(struct span span);

/* The rest of the first line that starts with `key`, trimmed; its data is NULL if there is none. */
struct span value_after(struct span text, const char *key);
/* The decimal number there, or 0. */
uint64_t number_after(struct span text, const char *key);

#define UTF8_MARK "\xef\xbb\xbf"
#define UTF16_MARK "\xff\xfe"

/* Undoes a byte order mark, CRLF, and lines that end in CR alone. Returns the new size. */
size_t clean_text(char *text, size_t size);
