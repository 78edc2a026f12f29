/*
 * Numbers the distinct texts that it is given, from 0, and keeps an item for each. It owns the
 * items and its copies of the texts. A zeroed one is empty.
 */
#pragma once

#include "base/arena.h"
#include "base/list.h"

/* The first member of each item. */
struct term {
	uint64_t key;
	struct view text; /* a NUL follows it */
};

struct dictionary {
	struct map map;
	struct arena arena;
};

/*
 * Finds the item or adds a zeroed one; NULL when memory runs out. The item may move at the next
 * call, but its text does not.
 */
void *dictionary_add(struct dictionary *dictionary, struct view text, size_t item_size);
void dictionary_free(struct dictionary *dictionary);

/* As strcmp, for texts that may hold NULs. */
int compare_texts(struct view a, struct view b);
