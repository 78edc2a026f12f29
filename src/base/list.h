/* Arrays that grow, and a hash map from integers to items. Zeroed, each is empty. */
#pragma once

#include "base/error.h"

#define LIST(type)                                                                                 \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* Appends a zeroed item and returns it; NULL when memory runs out. Free `items` when done. */
#define LIST_ADD(list)                                                                             \
	((__typeof__((list)->items))list_add(&(list)->items, &(list)->count, &(list)->capacity,    \
	                                     sizeof(__typeof__(*(list)->items))))

/*
 * Appends a copy of the last argument, which must not point into the list, since that moves first.
 * False, with the error, when memory runs out.
 */
#define LIST_PUSH(list, error, ...)                                                                \
	(LIST_ADD(list) ? ((list)->items[(list)->count - 1] = (__VA_ARGS__), true)                 \
	                : error_no_memory(error))

/* Makes room for `more` items after the last, and leaves the count alone. Fails likewise. */
#define LIST_RESERVE(list, error, more)                                                            \
	((list)->count + (more) <= (list)->capacity ||                                             \
	 list_grow(&(list)->items, &(list)->capacity, (list)->count + (more),                      \
	           sizeof(__typeof__(*(list)->items)), error))

/* A loop over a list or a map, which must not grow or shrink meanwhile. */
#define FOR_EACH(type, item, list) FOR_EACH_OF(type, item, (list)->items, (list)->count)
#define FOR_EACH_OF(type, item, items, count) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */     \
	for (type *item = (items); item && item < (type *)(items) + (count); item++)

#define LIST_SORT(list, compare)                                                                   \
	((list)->count ? qsort((list)->items, (list)->count, sizeof(*(list)->items), compare)      \
	               : (void)0)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Orders items that are, or start with, a uint64_t. */
int compare_keys(const void *a, const void *b);

bool list_grow(void *items, size_t *capacity, size_t least, size_t item_size,
               struct ftd_error *error);
void *list_add(void *items, size_t *count, size_t *capacity, size_t item_size);

HOT_INLINE size_t count_keys_up_to(const void *items, size_t count, size_t item_size,
                                   size_t key_offset, uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = (low + count) / 2;
		uint64_t found;

		memcpy(&found, (const char *)items + middle * item_size + key_offset,
		       sizeof(found));
		if (found <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Among items in order of a 64-bit `member`, the index of the first above `key`, or `count`. */
#define FIRST_ABOVE(items, count, member, key)                                                     \
	count_keys_up_to(items, count, sizeof(*(items)), offsetof(__typeof__(*(items)), member),   \
	                 key)

typedef LIST(uint8_t) byte_list;

/* Appends a copy of some bytes. Fails as LIST_PUSH does. */
bool bytes_append(byte_list *list, const void *bytes, size_t size, struct ftd_error *error);

/*
 * Items are all of one type, whose first member is `uint64_t key`. They lie in an array, in order
 * of arrival until one is removed.
 */
struct map {
	void *items;
	size_t count, capacity;
	uint32_t *slots; /* an item's index plus 1, or 0 */
	size_t slot_count;
};

static inline uint64_t scatter(uint64_t key)
{
	return key * 0x9e3779b97f4a7c15ULL;
}

HOT_INLINE uint64_t *map_item(const struct map *map, size_t index, size_t item_size)
{
	return (uint64_t *)((char *)map->items + index * item_size);
}

/* Where the search for a key starts, before it is cut to the number of slots. */
static inline size_t map_hash(uint64_t key)
{
	return (size_t)(scatter(key ^ key >> 32) >> 32);
}

/* The slot that holds `key`, or the free one where it belongs. */
HOT_INLINE uint32_t *map_slot(const struct map *map, uint64_t key, size_t item_size)
{
	for (size_t at = map_hash(key);; at++) {
		uint32_t *slot = &map->slots[at & (map->slot_count - 1)];

		if (!*slot || LIKELY(*map_item(map, *slot - 1, item_size) == key))
			return slot;
	}
}

/* An item stays where it is until the next map_add or map_remove. */
HOT_INLINE void *map_find(const struct map *map, uint64_t key, size_t item_size)
{
	uint32_t slot = map->slots ? *map_slot(map, key, item_size) : 0;

	return slot ? map_item(map, slot - 1, item_size) : NULL;
}

/* Finds the item or adds a zeroed one; NULL when memory runs out. */
void *map_add(struct map *map, uint64_t key, size_t item_size);
/* The last item moves into the gap, so a loop that removes items must run backwards. */
void map_remove(struct map *map, uint64_t key, size_t item_size);
/* Puts the items in order. They can still be found. */
void map_sort(struct map *map, size_t item_size, int (*compare)(const void *, const void *));
void map_free(struct map *map);

/* The item for things that must keep their address. They stay their maker's to free. */
struct map_pointer {
	uint64_t key;
	void *pointer;
};

HOT_INLINE void *map_find_pointer(const struct map *map, uint64_t key)
{
	const struct map_pointer *item = map_find(map, key, sizeof(*item));

	return item ? item->pointer : NULL;
}

static inline void *map_pointer_at(const struct map *map, size_t index)
{
	return ((const struct map_pointer *)map->items)[index].pointer;
}

/* False if memory runs out, which it cannot right after a removal. */
bool map_set_pointer(struct map *map, uint64_t key, void *pointer);

static inline void map_remove_pointer(struct map *map, uint64_t key)
{
	map_remove(map, key, sizeof(struct map_pointer));
}
