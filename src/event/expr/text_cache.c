#include "event/expr/text_cache.h"

#define SLOTS (1U << TEXT_CACHE_SLOT_BITS)
#define STORE_SIZE ((size_t)UINT16_MAX * TEXT_CACHE_UNIT)
#define MAX_TEXT_SIZE 4096

static size_t entry_size(size_t text_size)
{
	return (size_t)align_up(offsetof(struct cached_text, text) + text_size, TEXT_CACHE_UNIT);
}

/* The first entry is left zeroed, for the free slots. */
static void start_store(struct text_cache *cache)
{
	cache->store.at = cache->store.start + entry_size(0);
	cache->count = 0;
}

bool text_cache_init(struct text_cache *cache)
{
	*cache = (struct text_cache){ .slots = calloc(SLOTS, sizeof(*cache->slots)) };
	if (!cache->slots || !text_init(&cache->store, STORE_SIZE))
		return false;
	start_store(cache);
	return true;
}

void text_cache_free(struct text_cache *cache)
{
	free(cache->slots);
	text_free(&cache->store);
}

void text_cache_add(struct text_cache *cache, const void *owner, uint64_t number, struct view text,
                    unsigned unknown)
{
	struct text *store = &cache->store;

	if (text.size > MAX_TEXT_SIZE)
		return;
	if (cache->count == SLOTS / 2 || text_size(store) + entry_size(text.size) > STORE_SIZE) {
		memset(cache->slots, 0, SLOTS * sizeof(*cache->slots));
		start_store(cache);
	}
	struct cached_text *entry = (void *)store->at;

	*text_cache_slot(cache, owner, number) = (uint16_t)(text_size(store) / TEXT_CACHE_UNIT);
	entry->number = number;
	entry->owner = owner;
	entry->size = (uint16_t)text.size;
	entry->unknown = (uint16_t)unknown;
	memcpy(entry->text, text.data, text.size);
	store->at += entry_size(text.size);
	cache->count++;
}
