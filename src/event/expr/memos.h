/*
 * Texts that were slow to work out, each kept under a number and the owner that made it. One
 * evaluator owns each table. It has a fixed size, and forgets everything when it is full, so a text
 * is good only until the next is added.
 */
#pragma once

#include "base/list.h"
#include "base/text.h"

#define MEMO_SLOT_BITS 16

struct memo {
	uint64_t number;
	const void *owner;
	struct span text; /* with READ_SLACK */
};

struct memos {
	uint16_t *slots;    /* indexes, so few of them that most are found at the first try */
	struct memo *items; /* the first has no owner, and is what a free slot leads to */
	uint16_t count;
	struct text texts;
};

/* False if memory runs out; it must be freed even so. */
bool memos_init(struct memos *memos);
void memos_free(struct memos *memos);
void memos_add(struct memos *memos, const void *owner, uint64_t number, struct span text);

/* The slot that has it, or the free one where it belongs. */
HOT_INLINE uint16_t *memos_slot(const struct memos *memos, const void *owner, uint64_t number)
{
	uint16_t at = (uint16_t)(scatter(number ^ (uint64_t)(uintptr_t)owner << 24) >>
	                         (64 - MEMO_SLOT_BITS));

	for (;; at++) {
		const struct memo *memo = &memos->items[memos->slots[at]];

		if (LIKELY(memo->number == number && memo->owner == owner) || !memo->owner)
			return &memos->slots[at];
	}
}

/* Its owner is NULL if there is none. */
HOT_INLINE const struct memo *memos_find(const struct memos *memos, const void *owner,
                                         uint64_t number)
{
	return &memos->items[*memos_slot(memos, owner, number)];
}
