#include "base/list.h"

void *list_add(void *items, size_t *count, size_t *capacity, size_t item_size)
{
	char *array;

	memcpy(&array, items, sizeof(array));
	if (*count == *capacity) {
		size_t larger = MAX(2 * *capacity, 8);

		array = reallocarray(array, larger, item_size);
		if (!array)
			return NULL;
		memcpy(items, &array, sizeof(array));
		*capacity = larger;
	}
	return memset(array + (*count)++ * item_size, 0, item_size);
}

static uint64_t *item_at(const struct map *map, size_t index, size_t item_size)
{
	return (uint64_t *)((char *)map->items + index * item_size);
}

/* The slot that holds `key`, or the free one where it belongs. */
static uint32_t *find_slot(const struct map *map, uint64_t key, size_t item_size)
{
	for (size_t at = (size_t)(scatter(key ^ key >> 32) >> 32);; at++) {
		uint32_t *slot = &map->slots[at & (map->slot_count - 1)];

		if (!*slot || *item_at(map, *slot - 1, item_size) == key)
			return slot;
	}
}

void *map_find(const struct map *map, uint64_t key, size_t item_size)
{
	uint32_t slot = map->slots ? *find_slot(map, key, item_size) : 0;

	return slot ? item_at(map, slot - 1, item_size) : NULL;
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
	for (uint32_t i = 0; i < map->count; i++)
		*find_slot(map, *item_at(map, i, item_size), item_size) = i + 1;
	return true;
}

void *map_add(struct map *map, uint64_t key, size_t item_size)
{
	uint64_t *item = map_find(map, key, item_size);

	if (item)
		return item;
	if (2 * map->count >= map->slot_count && !add_slots(map, item_size))
		return NULL;
	item = list_add(&map->items, &map->count, &map->capacity, item_size);
	if (item) {
		*item = key;
		*find_slot(map, key, item_size) = (uint32_t)map->count;
	}
	return item;
}

void map_free(struct map *map)
{
	free(map->items);
	free(map->slots);
	*map = (struct map){ 0 };
}
