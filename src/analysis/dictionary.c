#include "analysis/dictionary.h"

#include "base/lines.h"

void *dictionary_add(struct dictionary *dictionary, struct span text, size_t item_size)
{
	uint64_t key = span_hash(text);
	struct term *term;

	for (; (term = map_find(&dictionary->map, key, item_size)); key++) {
		if (LIKELY(span_equal(term->text, text)))
			return term;
	}
	const char *copy = arena_copy(&dictionary->arena, text);

	term = copy ? map_add(&dictionary->map, key, item_size) : NULL;
	if (term)
		term->text = (struct span){ copy, text.size };
	return term;
}

void dictionary_free(struct dictionary *dictionary)
{
	map_free(&dictionary->map);
	arena_free(&dictionary->arena);
}

int compare_texts(struct span a, struct span b)
{
	int order = memcmp(a.data, b.data, MIN(a.size, b.size));

	return order ? order : COMPARE(a.size, b.size);
}
