/*
 * Texts that were slow to work out, each kept under a number and the owner that made it. One
 * evaluator owns each table. It has a fixed size, and forgets everything when it is full, so a text
 * is good only until the next is added.
 */
#pragma once

#include "base/list.h"
#include "base/text.h"

#define MEMO_SLOT_BITS 15
#define MEMO_UNIT 16

/* They lie end to end in order of arrival, so those that are used together share cache lines. */
struct memo {
	uint64_t number;
	const void *owner;
	uint32_t size;
	char text[]; /* with READ_SLACK */
};

struct memos {
	uint16_t *slots; /* each a place in `store`, in units; a free one leads to no owner */
	struct text store;
	uint32_t count;
};

/* False if memory runs out; it must be freed even so. */
bool memos_init(struct memos *memos);
void memos_free(struct memos *memos);
void memos_add(struct memos *memos, const void *owner, uint64_t number, struct view text);

HOT_INLINE const struct memo *memo_in(const struct memos *memos, const uint16_t *slot)
{
	return (const void *)(memos->store.start + (size_t)*slot * MEMO_UNIT);
}

/* The slot that has it, or the free one where it belongs. */
HOT_INLINE uint16_t *memos_slot(const struct memos *memos, const void *owner, uint64_t number)
{
	uint64_t hash = scatter(number ^ (uint64_t)(uintptr_t)owner << 24);

	for (uint64_t at = hash >> (64 - MEMO_SLOT_BITS);; at = (at + 1) % (1U << MEMO_SLOT_BITS)) {
		const struct memo *memo = memo_in(memos, &memos->slots[at]);

		if (LIKELY(memo->number == number && memo->owner == owner) || !memo->owner)
			return &memos->slots[at];
	}
}

/* Its owner is NULL if there is none. */
HOT_INLINE const struct memo *memos_find(const struct memos *memos, const void *owner,
                                         uint64_t number)
{
	return memo_in(memos, memos_slot(memos, owner, number));
}
