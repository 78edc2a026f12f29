/*
 * A crash dump as a container. The file becomes the kernel's memory (physical.h, virtual.c). In
 * that, VMCOREINFO locates the symbols, the symbols locate the types, and the types describe the
 * rest (object.h). The walk writes down what tracefs would have shown, and leaves the buffers'
 * pages in the dump until they are read.
 *
 * The contents keep all of it, and must keep the file.
 */
#pragma once

#include "contents/contents.h"

bool dump_recognises(struct view first_bytes);
/* Whether the path is FILE@ADDRESS, or several with commas between. */
bool dump_lists_banks(const char *path);
/*
 * A file that it does not recognise may be bare memory. If not, it fails and sets no error.
 * With no file, it reads the banks that the contents' path lists.
 */
bool dump_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error);

/* The rest is for this folder alone. */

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

/* A CPU's user_regs_struct, as far as any 64-bit machine that we unwind needs it. */
struct cpu_registers {
	uint64_t words[34];
};

/*
 * The memory of a kernel that has stopped: the seam between a dump's file and the walk. dump_read
 * makes one from a dump, and a fuzzer from a few pages. It is the first member of its maker's
 * struct.
 */
struct memory {
	/*
	 * Reads at a virtual address. With no buffer, it only tells whether the bytes are there,
	 * which costs less. Bytes that are not mapped, filtered out, cut off or corrupt are no
	 * error: that is set only for a fault of this machine. Threads call it at the same time.
	 */
	bool (*read)(struct memory *memory, uint64_t address, void *buffer, size_t size,
	             struct ftd_error *error);
	struct view vmcoreinfo;
	LIST(struct cpu_registers) registers; /* of the CPUs that were online, in order */
	const char *architecture;             /* as uname -m prints it */
	bool big_endian;
	uint32_t long_size, page_size;
	uint64_t tag_mask;  /* the bits of a pointer that the CPU ignores */
	uint64_t file_size; /* which bounds how much there can be to walk */
	bool is_bare;       /* it came with no headers */
	bool is_cut;        /* its file ends early */
};

/* With KASAN or MTE on arm64, a pointer has a tag in its top byte. Bit 55 marks the kernel's. */
static inline uint64_t memory_untag(const struct memory *memory, uint64_t pointer)
{
	return pointer >> 55 & 1 ? pointer | memory->tag_mask : pointer;
}

/* The value of VMCOREINFO's line "KIND(name)=". */
bool vmcoreinfo_get(struct view text, const char *kind, const char *name, uint64_t *value);
/* Of its line "SYMBOL(name)=", or 0. */
uint64_t vmcoreinfo_symbol(struct view text, const char *name);

/* The walk alone, over memory that lasts as long as the contents. */
bool dump_read_memory(struct contents *contents, struct memory *memory, struct ftd_error *error);
