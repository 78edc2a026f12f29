/* Searching an array that is in order of one 64-bit member. */
#pragma once

#include "base/util.h"

HOT_INLINE size_t count_keys_up_to(const void *items, size_t count, size_t item_size,
                                   size_t key_offset, uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = (low + count) / 2;
		uint64_t found;

		memcpy(&found, (const char *)items + middle * item_size + key_offset,
		       sizeof(found));
		if (found <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* The index of the first item whose `member` is above `key`; `count` if there is none. */
#define FIRST_ABOVE(items, count, member, key)                                                     \
	count_keys_up_to(items, count, sizeof(*(items)), offsetof(__typeof__(*(items)), member),   \
	                 key)
