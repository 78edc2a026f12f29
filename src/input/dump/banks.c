/* Physical memory that is stored as it was, in banks: an ELF core's segments, or bare files. */
#include "base/search.h"
#include "input/dump/physical.h"

#define MAX_SEGMENTS (1U << 20)
#define MAX_PHYSICAL (1ULL << 56)

#define MEMBER(bytes, type, member) ELF_MEMBER(is_64, physical->big_endian, bytes, type, member)

/* Banks may overlap, since the kernel's image has one of its own. NULL if all end before this. */
static const struct bank *bank_from(const struct physical *physical, uint64_t address)
{
	size_t first = FIRST_ABOVE(physical->banks.items, physical->banks.count, reach, address);

	return first < physical->banks.count ? &physical->banks.items[first] : NULL;
}

static bool read_banks(struct physical *physical, uint64_t address, void *buffer, size_t size)
{
	for (uint64_t done = 0, part; done < size; done += part) {
		const struct bank *bank = bank_from(physical, address + done);

		if (!bank || bank->start > address + done)
			return false;
		uint64_t skip = address + done - bank->start;

		part = MIN(size - done, bank->stored.size - skip);
		if (!dump_file_read(&physical->file,
		                    (struct file_part){ bank->stored.offset + skip, part },
		                    buffer ? (char *)buffer + done : NULL))
			return false;
	}
	return true;
}

static bool skip_hole(const struct physical *physical, uint64_t *address)
{
	const struct bank *bank = bank_from(physical, *address);

	if (bank)
		*address = MAX(*address, align_up(bank->start, MEMORY_BLOCK));
	return bank;
}

/* It keeps only what the file has, so that a bank that overlaps it can give the rest. */
static bool add_bank(struct physical *physical, uint64_t start, struct file_part stored)
{
	uint64_t file_size = physical->file.size;

	physical->is_cut |= !dump_file_read(&physical->file, stored, NULL);
	stored.size = MIN(stored.size, file_size - MIN(file_size, stored.offset));
	return LIST_PUSH(&physical->banks, &physical->io.error,
	                 (struct bank){ .start = start, .stored = stored });
}

static int by_start(const void *left, const void *right)
{
	const struct bank *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start)
	                            : COMPARE(a->stored.offset, b->stored.offset);
}

static void index_banks(struct physical *physical)
{
	uint64_t reach = 0;

	LIST_SORT(&physical->banks, by_start);
	for (size_t i = 0; i < physical->banks.count; i++) {
		struct bank *bank = &physical->banks.items[i];

		bank->reach = reach = MAX(reach, bank->start + bank->stored.size);
	}
	physical->end = MAX(reach, 1);
	physical->read = read_banks;
	physical->skip_hole = skip_hole;
}

bool banks_read_bare(struct physical *physical, const struct dump_part *parts, size_t count)
{
	struct dump_file *file = &physical->file;

	physical->is_bare = true;
	for (size_t i = 0; i < count; i++) {
		if (parts[i].address >= MAX_PHYSICAL)
			return physical_fail(
				physical,
				"a bank's address is beyond any machine's memory; give its physical one");
		if (!dump_file_add_piece(file, &parts[i].file,
		                         (struct file_part){ parts[i].address, parts[i].file.size },
		                         0))
			return false;
	}
	if (!dump_file_sort(file))
		return physical_fail(physical, "the banks overlap; check their addresses");
	for (size_t i = 0; i < file->pieces.count; i++) {
		if (!add_bank(physical, file->pieces.items[i].proper.offset,
		              file->pieces.items[i].proper))
			return false;
	}
	index_banks(physical);
	return true;
}

bool is_elf_core(struct view first_bytes)
{
	return first_bytes.size >= EI_NIDENT + 2 &&
	       memcmp(first_bytes.data, ELFMAG, SELFMAG) == 0 &&
	       load16(first_bytes.data + EI_NIDENT, first_bytes.data[EI_DATA] == ELFDATA2MSB) ==
	               ET_CORE;
}

static bool read_segment(struct physical *physical, const uint8_t *header, bool is_64)
{
	struct file_part stored = { MEMBER(header, Phdr, p_offset),
		                    MEMBER(header, Phdr, p_filesz) };
	uint64_t type = MEMBER(header, Phdr, p_type), start = MEMBER(header, Phdr, p_paddr);
	uint64_t mapped_at = MEMBER(header, Phdr, p_vaddr);

	if (type == PT_NOTE) {
		if (!dump_file_read(&physical->file, stored, NULL))
			return physical_bad_header(physical);
		physical_read_notes(physical, stored);
	}
	if (type != PT_LOAD || !stored.size || (start | stored.size) >= MAX_PHYSICAL)
		return true;
	if (mapped_at >= X86_64_IMAGE_MAP && !physical->phys_base)
		physical->phys_base = start - (mapped_at - X86_64_IMAGE_MAP);
	return add_bank(physical, start, stored);
}

bool banks_read_elf(struct physical *physical, const uint8_t header[DUMP_HEADER_SIZE])
{
	bool is_64 = header[EI_CLASS] == ELFCLASS64;
	uint8_t entry[sizeof(Elf64_Shdr)];

	physical->big_endian = header[EI_DATA] == ELFDATA2MSB;
	physical->elf_machine = (uint16_t)MEMBER(header, Ehdr, e_machine);
	uint64_t count = MEMBER(header, Ehdr, e_phnum), table = MEMBER(header, Ehdr, e_phoff);
	uint64_t size = is_64 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);

	/* A count that is too large for the header is in the first section's. */
	if (count == PN_XNUM) {
		dump_file_read(&physical->file,
		               (struct file_part){ MEMBER(header, Ehdr, e_shoff), sizeof(entry) },
		               entry);
		count = MEMBER(entry, Shdr, sh_info);
	}
	if (!count || count > MAX_SEGMENTS || MEMBER(header, Ehdr, e_phentsize) != size)
		return physical_bad_header(physical);
	for (uint64_t i = 0; i < count; i++) {
		if (!dump_file_read(&physical->file, (struct file_part){ table + i * size, size },
		                    entry))
			return physical_bad_header(physical);
		if (!read_segment(physical, entry, is_64))
			return false;
	}
	if (!physical->banks.count)
		return physical_fail(
			physical,
			"the dump is unfinished: its program headers are empty, as makedumpfile -E "
			"leaves them when the disk fills up; dump with -l or -c, which is smaller");
	index_banks(physical);
	return physical_ok(physical);
}
