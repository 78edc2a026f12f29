/* Finds a section in an ELF file of any word size and byte order. The caller owns the descriptor.
 */
#pragma once

#include "base/util.h"

struct file_part {
	uint64_t offset, size;
};

bool is_elf(int fd);
/* `part` comes in as the whole file, and is cut down to what the file has of the section. */
bool elf_find_section(int fd, const char *name, struct file_part *part);
