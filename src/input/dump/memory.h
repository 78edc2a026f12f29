/*
 * The memory of a kernel that has stopped: the seam between a dump's file and the walk over what
 * the kernel left. memory_open makes one from a dump, and a fuzzer from a few pages.
 *
 * Whoever makes it keeps it, and all that it points to, for as long as the contents.
 */
#pragma once

#include "contents/contents.h"

/* No machine's pages are smaller, so an aligned block is either all there or all missing. */
#define MEMORY_BLOCK 4096U
#define X86_64_IMAGE_MAP 0xffffffff80000000ULL /* the kernel's __START_KERNEL_map */
/* How far the progress of opening a dump has got when its memory is open. */
#define OPENING_SHARE 0.1

/* How many of `size` bytes at an address lie in its block. */
static inline size_t block_part(uint64_t address, uint64_t size)
{
	return (size_t)MIN(size, MEMORY_BLOCK - address % MEMORY_BLOCK);
}

enum presence {
	PRESENT,
	ABSENT, /* not mapped, filtered out, cut off or corrupt */
	FAILED, /* the fault is this machine's, and the error says what it is */
};

struct memory {
	/*
	 * Reads at a virtual address. With no buffer, it only tells whether the bytes are there,
	 * which costs less. Threads call it at the same time.
	 */
	enum presence (*read)(void *context, uint64_t address, void *buffer, size_t size,
	                      struct ftd_error *error);
	void *context;
	struct view vmcoreinfo;
	const char *architecture; /* as uname -m prints it */
	bool big_endian;
	uint32_t long_size, page_size;
	uint64_t tag_mask;  /* the bits of a pointer that the CPU ignores */
	uint64_t file_size; /* which bounds how much there can be to walk */
	bool is_cut;        /* its file ends early */
};

/* With KASAN or MTE on arm64, a pointer has a tag in its top byte. Bit 55 marks the kernel's. */
static inline uint64_t memory_untag(const struct memory *memory, uint64_t pointer)
{
	return pointer >> 55 & 1 ? pointer | memory->tag_mask : pointer;
}

/* The contents keep it. NULL if it fails. */
const struct memory *memory_open(struct contents *contents, const struct raw_file *file,
                                 struct ftd_error *error);
