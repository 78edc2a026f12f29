#include "base/lines.h"

static unsigned digit_value(char c)
{
	if (is_digit(c))
		return (unsigned)(c - '0');
	return is_letter(c) ? (unsigned)((c | 0x20) - 'a') + 10 : UINT8_MAX;
}

bool take_number(struct span *rest, unsigned base, uint64_t *number)
{
	uint64_t value = 0;
	size_t used = 0;

	for (; used < rest->size && digit_value(rest->data[used]) < base; used++) {
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit_value(rest->data[used]), &value))
			return false;
	}
	*number = value;
	if (used)
		*rest = span_after(*rest, used);
	return used;
}

bool take_c_number(struct span *rest, uint64_t *number)
{
	if (take_prefix(rest, "0x") || take_prefix(rest, "0X"))
		return take_number(rest, 16, number);
	return take_number(rest, rest->size && rest->data[0] == '0' ? 8 : 10, number);
}

struct span trim(struct span span)
{
	while (span.size && is_space(span.data[0]))
		span = span_after(span, 1);
	while (span.size && is_space(span.data[span.size - 1]))
		span.size--;
	return span;
}

struct span value_after(struct span text, const char *key)
{
	struct span line;

	while (take_line(&text, &line)) {
		line = trim(line);
		if (take_prefix(&line, key))
			return trim(line);
	}
	return (struct span){ 0 };
}

uint64_t number_after(struct span text, const char *key)
{
	struct span value = value_after(text, key);
	uint64_t number;

	return take_number(&value, 10, &number) ? number : 0;
}

size_t clean_text(char *text, size_t size)
{
	struct span rest = { text, size };
	size_t kept = 0;

	if (!take_prefix(&rest, "\xef\xbb\xbf") && !memchr(text, '\r', size))
		return size;
	for (size_t i = 0; i < rest.size; i++) {
		if (rest.data[i] != '\r' || (i + 1 < rest.size && rest.data[i + 1] != '\n'))
			text[kept++] = rest.data[i];
	}
	text[kept] = '\0';
	return kept;
}
