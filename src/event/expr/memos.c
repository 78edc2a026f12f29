#include "event/expr/memos.h"

#define SLOTS_SIZE (sizeof(uint16_t) << MEMO_SLOT_BITS)
#define MAX_MEMOS 16384
#define TEXTS_SIZE (1U << 20)

bool memos_init(struct memos *memos)
{
	*memos = (struct memos){ .slots = calloc(1, SLOTS_SIZE),
		                 .items = calloc(MAX_MEMOS + 1, sizeof(*memos->items)) };
	return memos->slots && memos->items && text_init(&memos->texts, TEXTS_SIZE);
}

void memos_free(struct memos *memos)
{
	free(memos->slots);
	free(memos->items);
	text_free(&memos->texts);
}

void memos_add(struct memos *memos, const void *owner, uint64_t number, struct span text)
{
	struct text *texts = &memos->texts;

	if (memos->count == MAX_MEMOS || texts->overflowed) {
		memset(memos->slots, 0, SLOTS_SIZE);
		memos->count = 0;
		text_clear(texts);
	}
	if (!text_has_room(texts, text.size))
		return;
	uint16_t *slot = memos_slot(memos, owner, number);

	*slot = ++memos->count;
	memos->items[memos->count] = (struct memo){ number, owner, { texts->at, text.size } };
	text_put(texts, text.data, text.size);
}
