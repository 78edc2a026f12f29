/* Buffers of megabytes. */
#pragma once

#include <sys/mman.h>

#include "base/util.h"

#define HUGE_PAGE_SIZE (2U << 20)

/*
 * Like malloc, for a buffer that will be filled from its start. Faulting it in 4 KiB at a time
 * costs several times as much as filling it, so this asks for huge pages.
 */
static inline void *large_alloc(size_t size)
{
	if (size < HUGE_PAGE_SIZE / 2)
		return malloc(size);
	size = (size_t)align_up(size, HUGE_PAGE_SIZE);
	void *memory = aligned_alloc(HUGE_PAGE_SIZE, size);

	if (memory)
		madvise(memory, size, MADV_HUGEPAGE);
	return memory;
}
