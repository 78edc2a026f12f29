#include "kernel/elf.h"

#include "base/file.h"

struct elf {
	int fd;
	bool is_64, big_endian;
	uint8_t header[sizeof(Elf64_Ehdr)];
};

#define MEMBER(elf, bytes, type, member)                                                           \
	ELF_MEMBER((elf)->is_64, (elf)->big_endian, bytes, type, member)

bool is_elf(int fd)
{
	char magic[SELFMAG];

	return read_at(fd, "", magic, SELFMAG, 0, NULL) && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool read_section(const struct elf *elf, uint64_t index, uint64_t *name,
                         struct file_part *part)
{
	size_t size = elf->is_64 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	uint8_t bytes[sizeof(Elf64_Shdr)];

	if (!read_at(elf->fd, "", bytes, size,
	             MEMBER(elf, elf->header, Ehdr, e_shoff) + index * size, NULL))
		return false;
	*name = MEMBER(elf, bytes, Shdr, sh_name);
	*part = (struct file_part){ MEMBER(elf, bytes, Shdr, sh_offset),
		                    MEMBER(elf, bytes, Shdr, sh_size) };
	return true;
}

bool elf_find_section(int fd, const char *name, struct file_part *part)
{
	struct elf elf = { .fd = fd };
	struct file_part names, section;
	char found[32];
	size_t size = MIN(strlen(name) + 1, sizeof(found));
	uint64_t name_at;

	if (!read_at(fd, "", elf.header, sizeof(elf.header), 0, NULL))
		return false;
	elf.is_64 = elf.header[EI_CLASS] == ELFCLASS64;
	elf.big_endian = elf.header[EI_DATA] == ELFDATA2MSB;
	if (!read_section(&elf, MEMBER(&elf, elf.header, Ehdr, e_shstrndx), &name_at, &names))
		return false;
	for (uint64_t i = 0; i < MEMBER(&elf, elf.header, Ehdr, e_shnum) &&
	                     read_section(&elf, i, &name_at, &section);
	     i++) {
		if (section.offset < part->size &&
		    read_at(fd, "", found, size, names.offset + name_at, NULL) &&
		    memcmp(found, name, size) == 0) {
			*part = (struct file_part){
				section.offset, MIN(section.size, part->size - section.offset)
			};
			return true;
		}
	}
	return false;
}
