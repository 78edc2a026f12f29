#include "base/list.h"

bool list_grow(void *items, size_t *capacity, size_t least, size_t item_size,
               struct ftd_error *error)
{
	size_t larger = MAX(MAX(2 * *capacity, 8), least);
	void *array;

	memcpy(&array, items, sizeof(array));
	array = reallocarray(array, larger, item_size);
	if (!array)
		return error_no_memory(error);
	memcpy(items, &array, sizeof(array));
	*capacity = larger;
	return true;
}

void *list_add(void *items, size_t *count, size_t *capacity, size_t item_size)
{
	char *array;

	if (*count == *capacity && !list_grow(items, capacity, 0, item_size, NULL))
		return NULL;
	memcpy(&array, items, sizeof(array));
	return memset(array + (*count)++ * item_size, 0, item_size);
}

bool bytes_append(byte_list *list, const void *bytes, size_t size, struct ftd_error *error)
{
	if (!LIST_RESERVE(list, error, size))
		return false;
	if (size)
		memcpy(list->items + list->count, bytes, size);
	list->count += size;
	return true;
}

static void fill_slots(struct map *map, size_t item_size)
{
	for (uint32_t i = 0; i < map->count; i++)
		*map_slot(map, *map_item(map, i, item_size), item_size) = i + 1;
}

static bool add_slots(struct map *map, size_t item_size)
{
	size_t slot_count = MAX(2 * map->slot_count, 64);
	uint32_t *slots = calloc(slot_count, sizeof(*slots));

	if (!slots)
		return false;
	free(map->slots);
	map->slots = slots;
	map->slot_count = slot_count;
	fill_slots(map, item_size);
	return true;
}

void *map_add(struct map *map, uint64_t key, size_t item_size)
{
	uint64_t *item = map_find(map, key, item_size);

	if (item)
		return item;
	if (4 * map->count >= map->slot_count && !add_slots(map, item_size))
		return NULL;
	item = list_add(&map->items, &map->count, &map->capacity, item_size);
	if (item) {
		*item = key;
		*map_slot(map, key, item_size) = (uint32_t)map->count;
	}
	return item;
}

void map_remove(struct map *map, uint64_t key, size_t item_size)
{
	uint32_t *slot = map->slots ? map_slot(map, key, item_size) : NULL;

	if (!slot || !*slot)
		return;
	size_t mask = map->slot_count - 1, hole = (size_t)(slot - map->slots);
	uint32_t removed = *slot;

	/* A search stops at a free slot, so move back each key whose search passes the hole. */
	for (size_t at = (hole + 1) & mask; map->slots[at]; at = (at + 1) & mask) {
		size_t start = map_hash(*map_item(map, map->slots[at] - 1, item_size));

		if (((at - start) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole] = 0;
	if (removed != map->count--) {
		const uint64_t *last = map_item(map, map->count, item_size);

		*map_slot(map, *last, item_size) = removed;
		memcpy(map_item(map, removed - 1, item_size), last, item_size);
	}
}

int compare_keys(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void map_sort(struct map *map, size_t item_size, int (*compare)(const void *, const void *))
{
	if (!map->count)
		return;
	qsort(map->items, map->count, item_size, compare);
	memset(map->slots, 0, map->slot_count * sizeof(*map->slots));
	fill_slots(map, item_size);
}

bool map_set_pointer(struct map *map, uint64_t key, void *pointer)
{
	struct map_pointer *item = map_add(map, key, sizeof(*item));

	if (item)
		item->pointer = pointer;
	return item;
}

void map_free(struct map *map)
{
	free(map->items);
	free(map->slots);
	*map = (struct map){ 0 };
}
