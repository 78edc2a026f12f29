/* Finds a section in an ELF file of any word size and byte order. */
#pragma once

#include <elf.h>

#include "base/bytes.h"

#define LOAD_MEMBER(big_endian, bytes, type, member)                                               \
	load_uint((bytes) + offsetof(type, member), sizeof(((type *)0)->member), big_endian)
/* A member of an Ehdr, Phdr or Shdr, in the file's own class and byte order. */
#define ELF_MEMBER(is_64, big_endian, bytes, type, member)                                         \
	((is_64) ? LOAD_MEMBER(big_endian, bytes, Elf64_##type, member)                            \
	         : LOAD_MEMBER(big_endian, bytes, Elf32_##type, member))

struct file_part {
	uint64_t offset, size;
};

bool is_elf(int fd);
/* `part` comes in as the whole file, and is cut down to what the file has of the section. */
bool elf_find_section(int fd, const char *name, struct file_part *part);
