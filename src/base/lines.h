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
static inline bool take_until(struct view *rest, char separator, struct view *piece)
{
	if (!rest->size)
		return false;
	const char *end = memchr(rest->data, separator, rest->size);

	*piece = (struct view){ rest->data, end ? (size_t)(end - rest->data) : rest->size };
	rest->data += piece->size + (end != NULL);
	rest->size -= piece->size + (end != NULL);
	return true;
}

static inline bool take_line(struct view *rest, struct view *line)
{
	return take_until(rest, '\n', line);
}

static inline struct view view_after(struct view view, size_t count)
{
	return (struct view){ view.data + count, view.size - count };
}

/* Takes the characters at the start that pass a test, if there are any. */
HOT_INLINE struct view take_while(struct view *rest, bool (*passes)(char c))
{
	struct view run = { rest->data, 0 };

	while (run.size < rest->size && passes(run.data[run.size]))
		run.size++;
	*rest = view_after(*rest, run.size);
	return run;
}

static inline bool take_prefix(struct view *rest, const char *prefix)
{
	size_t size = strlen(prefix);

	if (rest->size < size || memcmp(rest->data, prefix, size) != 0)
		return false;
	*rest = view_after(*rest, size);
	return true;
}

static inline bool take_suffix(struct view *rest, const char *suffix)
{
	size_t size = strlen(suffix);

	if (rest->size < size || memcmp(rest->data + rest->size - size, suffix, size) != 0)
		return false;
	rest->size -= size;
	return true;
}

/* Takes all up to the end of the first `part`. False, and nothing is taken, if there is none. */
static inline bool take_past(struct view *rest, const char *part)
{
	const char *found = rest->size ? memmem(rest->data, rest->size, part, strlen(part)) : NULL;

	if (found)
		*rest = view_after(*rest, (size_t)(found - rest->data) + strlen(part));
	return found;
}

static inline bool view_has(struct view view, const char *part)
{
	return take_past(&view, part);
}

/* Each digit's value plus 1. In addresses, digits and letters alternate too freely for a branch. */
extern const uint8_t digit_values[256] __attribute__((visibility("hidden")));

/* False if there is no digit, or the number needs more than 64 bits. `base` is at most 16. */
static inline bool take_number(struct view *rest, unsigned base, uint64_t *number)
{
	uint64_t value = 0;
	size_t used = 0;

	for (unsigned digit;
	     used < rest->size && (digit = digit_values[(uint8_t)rest->data[used]] - 1U) < base;
	     used++) {
		if (UNLIKELY(used >= 16) && value > (UINT64_MAX - digit) / base)
			return false;
		value = value * base + digit;
	}
	*number = value;
	if (used)
		*rest = view_after(*rest, used);
	return used;
}

/* A number as C writes it, in base 8, 10 or 16. */
bool take_c_number(struct view *rest, uint64_t *number);
struct view trim(struct view view);
struct view trim_end(struct view view);
uint64_t view_hash(struct view view);
/* `patterns` are the shell's, with spaces between them. They are ours, and short. */
bool matches_any(const char *patterns, const char *name);

/* The rest of the first line that starts with `key`, trimmed; its data is NULL if there is none. */
struct view value_after(struct view text, const char *key);
/* The decimal number there, or 0. */
uint64_t number_after(struct view text, const char *key);

#define UTF8_MARK "\xef\xbb\xbf"
#define UTF16_MARK "\xff\xfe"

/* Undoes a byte order mark, CRLF, and lines that end in CR alone. Returns the new size. */
size_t clean_text(char *text, size_t size);
