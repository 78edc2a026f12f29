/*
 * Most of a line is like some earlier line. A memo remembers what pieces of text were parsed to,
 * until it is full and starts afresh. A zeroed one is empty. Texts must have READ_SLACK.
 */
#pragma once

#include "base/list.h"
#include "input/text/scan.h"

#define MEMO_BITS 14 /* of a slot's index. An owner may use fewer, and so a part of the memo */
#define BYTES_PER_SLOT 64
#define MAX_MEMO_ENTRY 512

struct memo {
	struct memo_slot {
		uint32_t offset; /* of a text, which its value follows */
		uint16_t text_size, value_size;
	} slots[1 << MEMO_BITS];
	uint32_t used;
	char bytes[(BYTES_PER_SLOT << MEMO_BITS) + READ_SLACK];
};

/* The one slot that the text may be in. */
HOT_INLINE struct memo_slot *memo_slot(struct memo *memo, unsigned bits, struct view text)
{
	pair_vector sums = { 0 };
	uint64_t halves[2];

	for (size_t at = sizeof(sums); at < text.size; at += sizeof(sums))
		sums = (sums + (pair_vector)load_vector(text.data + at - sizeof(sums))) * 40503;
	if (text.size >= sizeof(sums))
		sums += (pair_vector)load_vector(text.data + text.size - sizeof(sums));
	memcpy(halves, &sums, sizeof(halves));
	return &memo->slots[(scatter(halves[0]) ^ scatter(scatter(halves[1]))) >> (64 - bits)];
}

/* Its size is 0 if the slot does not have the text. */
HOT_INLINE struct view memo_value(const struct memo *memo, const struct memo_slot *slot,
                                  struct view text)
{
	const char *kept = memo->bytes + slot->offset;
	bool is_there = slot->text_size == text.size && same_bytes(kept, text.data, text.size);

	return (struct view){ kept + slot->text_size, is_there ? slot->value_size : 0 };
}

HOT_INLINE void memo_add(struct memo *memo, unsigned bits, struct memo_slot *slot, struct view text,
                         struct view value)
{
	if (text.size + value.size > MAX_MEMO_ENTRY)
		return;
	if (memo->used + MAX_MEMO_ENTRY > (uint32_t)BYTES_PER_SLOT << bits) {
		memset(memo->slots, 0, sizeof(*slot) << bits);
		memo->used = 0;
	}
	*slot = (struct memo_slot){ memo->used, (uint16_t)text.size, (uint16_t)value.size };
	copy_padded(memo->bytes + memo->used, text.data, text.size);
	memcpy(memo->bytes + memo->used + text.size, value.data, value.size);
	memo->used += (uint32_t)(text.size + value.size);
}
