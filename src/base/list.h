/* Arrays that grow, and a hash map from integers to items. Zeroed, each is empty. */
#pragma once

#include "base/util.h"

#define LIST(type)                                                                                 \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* Appends a zeroed item and returns it; NULL when memory runs out. Free `items` when done. */
#define LIST_ADD(list)                                                                             \
	((__typeof__((list)->items))list_add(&(list)->items, &(list)->count, &(list)->capacity,    \
	                                     sizeof(__typeof__(*(list)->items))))

#define LIST_SORT(list, compare)                                                                   \
	((list)->count ? qsort((list)->items, (list)->count, sizeof(*(list)->items), compare)      \
	               : (void)0)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void *list_add(void *items, size_t *count, size_t *capacity, size_t item_size);

/* Items are all of one type, whose first member is `uint64_t key`. They lie in order of arrival. */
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

/* The slot that holds `key`, or the free one where it belongs. */
HOT_INLINE uint32_t *map_slot(const struct map *map, uint64_t key, size_t item_size)
{
	for (size_t at = (size_t)(scatter(key ^ key >> 32) >> 32);; at++) {
		uint32_t *slot = &map->slots[at & (map->slot_count - 1)];

		if (!*slot || LIKELY(*map_item(map, *slot - 1, item_size) == key))
			return slot;
	}
}

/* An item stays where it is until the next map_add. */
HOT_INLINE void *map_find(const struct map *map, uint64_t key, size_t item_size)
{
	uint32_t slot = map->slots ? *map_slot(map, key, item_size) : 0;

	return slot ? map_item(map, slot - 1, item_size) : NULL;
}

/* Finds the item or adds a zeroed one; NULL when memory runs out. */
void *map_add(struct map *map, uint64_t key, size_t item_size);
void map_free(struct map *map);
