/* Buffers of megabytes. */
#pragma once

#include <sys/mman.h>

#include "base/util.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* from Linux 5.14, and only a hint */
#endif

/*
 * Like malloc, for a buffer that will be filled. Faulting it in a page at a time costs several
 * times as much as filling it. Huge pages cost more yet in a guest whose host has taken free memory
 * back.
 */
static inline void *large_alloc(size_t size)
{
	size_t page = (size_t)getpagesize();

	size = (size_t)align_up(MAX(size, 1), page);
	void *memory = aligned_alloc(page, size);

	if (memory)
		madvise(memory, size, MADV_POPULATE_WRITE);
	return memory;
}
