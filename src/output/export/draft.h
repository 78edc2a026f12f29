/*
 * A stream that writes to memory, for a header whose sizes are filled in afterwards. The C
 * library's own drops bytes without a word when memory runs out. The draft owns the bytes, and must
 * not move.
 */
#pragma once

#include <stdio.h>

#include "base/bytes.h"

struct draft {
	FILE *out;
	char *bytes;
	size_t size, capacity;
	bool out_of_memory;
};

/* False if memory runs out. A zeroed one may be closed. */
bool draft_open(struct draft *draft);
void draft_close(struct draft *draft);
/* How many bytes have been written. After it, they are all in `bytes`, or memory has run out. */
size_t draft_size(struct draft *draft);
/* Replaces an integer that was written before. */
void draft_patch(struct draft *draft, size_t offset, uint32_t size, bool big_endian,
                 uint64_t value);
