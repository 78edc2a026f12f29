#include "base/lines.h"

#include <fnmatch.h>

#include "base/list.h"

const uint8_t digit_values[256] = {
	['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
	12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
};

bool take_c_number(struct view *rest, uint64_t *number)
{
	if (take_prefix(rest, "0x") || take_prefix(rest, "0X"))
		return take_number(rest, 16, number);
	return take_number(rest, rest->size && rest->data[0] == '0' ? 8 : 10, number);
}

struct view trim_end(struct view view)
{
	while (view.size && is_space(view.data[view.size - 1]))
		view.size--;
	return view;
}

struct view trim(struct view view)
{
	while (view.size && is_space(view.data[0]))
		view = view_after(view, 1);
	return trim_end(view);
}

uint64_t view_hash(struct view view)
{
	uint64_t hash = view.size, last = 0;

	for (size_t i = 0; i + 8 < view.size; i += 8)
		hash = scatter(hash ^ hash >> 29 ^ load64(view.data + i, false));
	if (view.size >= 8)
		last = load64(view.data + view.size - 8, false);
	for (size_t i = 0; view.size < 8 && i < view.size; i++)
		last = last << 8 | (uint8_t)view.data[i];
	hash = scatter(scatter(hash ^ hash >> 29) ^ last);
	return hash ^ hash >> 32;
}

struct view value_after(struct view text, const char *key)
{
	struct view line;

	while (take_line(&text, &line)) {
		line = trim(line);
		if (take_prefix(&line, key))
			return trim(line);
	}
	return (struct view){ 0 };
}

uint64_t number_after(struct view text, const char *key)
{
	struct view value = value_after(text, key);
	uint64_t number;

	return take_number(&value, 10, &number) ? number : 0;
}

size_t clean_text(char *text, size_t size)
{
	struct view rest = { text, size };
	size_t kept = 0;

	if (!take_prefix(&rest, UTF8_MARK) && !memchr(text, '\r', size))
		return size;
	bool has_bare_returns = !memchr(text, '\n', size);

	for (size_t i = 0; i < rest.size; i++) {
		/* 'adb shell' on Windows puts two before each newline. */
		while (rest.data[i] == '\n' && kept && text[kept - 1] == '\r')
			kept--;
		text[kept++] =
			(char)(has_bare_returns && rest.data[i] == '\r' ? '\n' : rest.data[i]);
	}
	while (kept && text[kept - 1] == '\r')
		kept--;
	text[kept] = '\0';
	return kept;
}

bool matches_any(const char *patterns, const char *name)
{
	struct view rest = view_of(patterns), word;
	char pattern[128];

	while (take_until(&rest, ' ', &word)) {
		if (is_word(*word.data) && *word.data != *name)
			continue;
		*(char *)mempcpy(pattern, word.data, word.size) = '\0';
		if (fnmatch(pattern, name, 0) == 0)
			return true;
	}
	return false;
}
