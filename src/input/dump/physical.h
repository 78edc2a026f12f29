/*
 * A dump's file as the machine's physical memory. ELF files and bare memory hold it in banks
 * (banks.c), and a kdump-compressed file page by page (kdump.c). A page that the file lacks is
 * never read as zeros.
 *
 * Its owner frees it, and keeps the parts for as long. One thread uses it at a time.
 */
#pragma once

#include "input/dump/file.h"
#include "input/dump/memory.h"

#define KDUMP_MAGIC "KDUMP   "
#define DUMP_HEADER_SIZE 512
#define VMCOREINFO_SIZE (4 * (size_t)MEMORY_BLOCK) /* kernels write less than a quarter of this */

/* Memory that lies in one piece in the file. */
struct bank {
	uint64_t start;
	struct file_part stored;
	uint64_t reach; /* where the memory of this bank and of all before it ends */
};

struct physical {
	struct raw_io io; /* its error is the first failure, which sticks */
	struct dump_file file;
	bool is_cut, is_bare;
	bool lacks_address; /* it is bare memory, which lies at 0 until it is placed */
	uint64_t end;       /* of the memory that it holds; never 0 */

	/* What the headers say of the machine. VMCOREINFO may know better. */
	bool big_endian;
	uint16_t elf_machine;
	char uts_machine[16];
	uint64_t phys_base; /* on x86-64, where the kernel's image lies */
	char vmcoreinfo[VMCOREINFO_SIZE + 1];
	LIST(struct cpu_registers) registers;
	uint32_t note_count;

	/* Reads within one block. With no buffer, it only tells whether the bytes are there. */
	bool (*read)(struct physical *physical, uint64_t address, void *buffer, size_t size);
	/* Moves a block's address on to the next that the file should hold, if there is one. */
	bool (*skip_hole)(const struct physical *physical, uint64_t *address);
	LIST(struct bank) banks; /* in order of address */
	struct kdump *kdump;
};

bool is_elf_core(struct view first_bytes);
/* Reads the headers. It must be freed even if this fails. */
bool physical_open(struct physical *physical, const char *path, const struct dump_part *parts,
                   size_t count);
void physical_free(struct physical *physical);

static inline bool physical_ok(const struct physical *physical)
{
	return physical->io.error.code == FTD_OK;
}

/* Sets the error to the file's name and then the cause, unless it is set already. */
bool physical_fail(struct physical *physical, const char *cause);
/* For the reader of each form. */
bool physical_bad_header(struct physical *physical);
void physical_read_notes(struct physical *physical, struct file_part notes);
bool banks_read_bare(struct physical *physical, const struct dump_part *parts, size_t count);
bool banks_read_elf(struct physical *physical, const uint8_t header[DUMP_HEADER_SIZE]);
bool kdump_read_header(struct physical *physical, const uint8_t header[DUMP_HEADER_SIZE]);
void kdump_free(struct kdump *kdump);
