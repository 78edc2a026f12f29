#include "event/expr/memos.h"

#define SLOTS (1U << MEMO_SLOT_BITS)
#define STORE_SIZE ((size_t)UINT16_MAX * MEMO_UNIT)
#define MAX_TEXT_SIZE 4096

static size_t memo_size(size_t text_size)
{
	return (size_t)align_up(offsetof(struct memo, text) + text_size, MEMO_UNIT);
}

/* The first memo is left zeroed, for the free slots. */
static void start_store(struct memos *memos)
{
	memos->store.at = memos->store.start + memo_size(0);
	memos->count = 0;
}

bool memos_init(struct memos *memos)
{
	*memos = (struct memos){ .slots = calloc(SLOTS, sizeof(*memos->slots)) };
	if (!memos->slots || !text_init(&memos->store, STORE_SIZE))
		return false;
	start_store(memos);
	return true;
}

void memos_free(struct memos *memos)
{
	free(memos->slots);
	text_free(&memos->store);
}

void memos_add(struct memos *memos, const void *owner, uint64_t number, struct view text)
{
	struct text *store = &memos->store;

	if (text.size > MAX_TEXT_SIZE)
		return;
	if (memos->count == SLOTS / 2 || text_size(store) + memo_size(text.size) > STORE_SIZE) {
		memset(memos->slots, 0, SLOTS * sizeof(*memos->slots));
		start_store(memos);
	}
	struct memo *memo = (void *)store->at;

	*memos_slot(memos, owner, number) = (uint16_t)(text_size(store) / MEMO_UNIT);
	memo->number = number;
	memo->owner = owner;
	memo->size = (uint32_t)text.size;
	memcpy(memo->text, text.data, text.size);
	store->at += memo_size(text.size);
	memos->count++;
}
