/*
 * Texts that were slow to work out, each kept under a number and the owner that made it. One
 * evaluator owns each table. It has a fixed size, and forgets everything when it is full, so a text
 * is good only until the next is added.
 */
#pragma once

#include "base/list.h"
#include "base/text.h"

#define TEXT_CACHE_SLOT_BITS 15
#define TEXT_CACHE_UNIT 16

/* They lie end to end in order of arrival, so those that are used together share cache lines. */
struct cached_text {
	uint64_t number;
	const void *owner;
	uint16_t size;
	uint16_t unknown; /* the causes of its <?...> */
	char text[];      /* with READ_SLACK */
};

struct text_cache {
	uint16_t *slots; /* each a place in `store`, in units; a free one leads to no owner */
	struct text store;
	uint32_t count;
};

/* False if memory runs out; it must be freed even so. */
bool text_cache_init(struct text_cache *cache);
void text_cache_free(struct text_cache *cache);
void text_cache_add(struct text_cache *cache, const void *owner, uint64_t number, struct view text,
                    unsigned unknown);

HOT_INLINE const struct cached_text *text_cache_entry(const struct text_cache *cache,
                                                      const uint16_t *slot)
{
	return (const void *)(cache->store.start + (size_t)*slot * TEXT_CACHE_UNIT);
}

/* The slot that has it, or the free one where it belongs. */
HOT_INLINE uint16_t *text_cache_slot(const struct text_cache *cache, const void *owner,
                                     uint64_t number)
{
	uint64_t hash = scatter(number ^ (uint64_t)(uintptr_t)owner << 24);

	for (uint64_t at = hash >> (64 - TEXT_CACHE_SLOT_BITS);;
	     at = (at + 1) % (1U << TEXT_CACHE_SLOT_BITS)) {
		const struct cached_text *entry = text_cache_entry(cache, &cache->slots[at]);

		if (LIKELY(entry->number == number && entry->owner == owner) || !entry->owner)
			return &cache->slots[at];
	}
}

/* Its owner is NULL if there is none. */
HOT_INLINE const struct cached_text *text_cache_find(const struct text_cache *cache,
                                                     const void *owner, uint64_t number)
{
	return text_cache_entry(cache, text_cache_slot(cache, owner, number));
}
