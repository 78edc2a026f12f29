/*
 * A dump's file as the machine's physical memory. ELF files and bare memory hold it in banks, and a
 * kdump-compressed file page by page (kdump.c). A page that the file lacks is never read as zeros.
 *
 * Its owner frees it, before the contents. One thread uses it at a time.
 */
#pragma once

#include "input/dump/dump.h"
#include "input/pieces.h"

#define DUMP_HEADER_SIZE 512
#define VMCOREINFO_SIZE (4 * (size_t)MEMORY_BLOCK) /* kernels write less than a quarter of this */

struct physical {
	struct memory memory; /* as far as the headers describe it */
	struct contents *contents;
	struct raw_io io;    /* its error is the first failure, which sticks */
	struct pieces file;  /* the dump's bytes, each at its proper offset */
	struct pieces banks; /* by physical address */
	struct kdump *kdump; /* or else this */
	uint64_t end;        /* of the memory that it holds */
	bool lacks_address;  /* it is bare memory, which lies at 0 until it is placed */

	/* What the headers say of the machine. VMCOREINFO may know better. */
	uint16_t elf_machine;
	char uts_machine[16];
	uint64_t phys_base; /* on x86-64, where the kernel's image lies */
	char vmcoreinfo[VMCOREINFO_SIZE + 1];
	uint32_t note_count;
};

/* Reads the headers, given what dump_read is. It starts zeroed, and is freed even if this fails. */
bool physical_open(struct physical *physical, struct contents *contents,
                   const struct raw_file *file);
void physical_free(struct physical *physical);
/* Reads within one block. With no buffer, it only tells whether the bytes are there. */
bool physical_read(struct physical *physical, uint64_t address, void *buffer, size_t size);
/* Moves a block's address on to the next that the file should hold, if there is one. */
bool physical_skip_hole(const struct physical *physical, uint64_t *address);

static inline bool physical_ok(const struct physical *physical)
{
	return physical->io.error.code == FTD_OK;
}

/* Sets the error to the file's name and then the cause, unless it is set already. */
bool physical_fail(struct physical *physical, const char *cause);
#define BAD_HEADERS "the dump's headers are cut short or corrupt; copy it again"

/* These read the file. What it lacks reads as zeros. */
bool dump_file_read(struct physical *physical, uint64_t offset, void *buffer, uint64_t size);
uint64_t dump_file_uint(struct physical *physical, uint64_t offset, uint32_t size);
void dump_file_read_notes(struct physical *physical, uint64_t offset, uint64_t size);

bool kdump_open(struct physical *physical, const uint8_t header[DUMP_HEADER_SIZE]);
bool kdump_has_page(const struct physical *physical, uint64_t address);
bool kdump_read(struct physical *physical, uint64_t address, void *buffer, size_t size);

/* Makes sure that `vmcoreinfo` is the kernel's, by a search if the headers lack it. */
bool vmcoreinfo_find(struct physical *physical);
/* Finds where bare memory starts. The kernel's image is mapped `image_offset` above its place. */
bool vmcoreinfo_place_memory(struct physical *physical, uint64_t image_offset);
