#include "base/dictionary.h"

#include "base/lines.h"

void *dictionary_add(struct dictionary *dictionary, struct view text, size_t item_size)
{
	uint64_t key = view_hash(text);
	struct term *term;

	for (; (term = map_find(&dictionary->map, key, item_size)); key++) {
		if (LIKELY(view_equal(term->text, text)))
			return term;
	}
	const char *copy = arena_copy(&dictionary->arena, text);

	term = copy ? map_add(&dictionary->map, key, item_size) : NULL;
	if (term)
		term->text = (struct view){ copy, text.size };
	return term;
}

void dictionary_free(struct dictionary *dictionary)
{
	map_free(&dictionary->map);
	arena_free(&dictionary->arena);
}

int compare_texts(struct view a, struct view b)
{
	int order = memcmp(a.data, b.data, MIN(a.size, b.size));

	return order ? order : COMPARE(a.size, b.size);
}
