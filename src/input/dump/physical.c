#include "input/dump/physical.h"

#include <elf.h>

#include "base/lines.h"
#include "contents/files.h"

#define KDUMP_MAGIC "KDUMP   "
#define FLATTENED_MAGIC "makedumpfile"
#define FLATTENED_HEADER_SIZE 4096
#define END_MARK UINT64_MAX
#define MAX_PROPER_OFFSET (1ULL << 50)
#define MAX_PHYSICAL (1ULL << 56)
#define MAX_SEGMENTS (1U << 20)
#define MAX_NOTES (1U << 16)
#define REGISTERS_AT 112 /* in a 64-bit struct elf_prstatus */

#define LOAD_MEMBER(bytes, type, member)                                                           \
	load_uint((bytes) + offsetof(type, member), sizeof(((type *)0)->member),                   \
	          physical->memory.big_endian)
/* A member of an Ehdr, Phdr or Shdr, in the file's own class and byte order. */
#define ELF_MEMBER(bytes, type, member)                                                            \
	(is_64 ? LOAD_MEMBER(bytes, Elf64_##type, member)                                          \
	       : LOAD_MEMBER(bytes, Elf32_##type, member))

bool physical_fail(struct physical *physical, const char *cause)
{
	if (physical_ok(physical))
		error_set(&physical->io.error, FTD_ERR_INPUT, "%s: %s", physical->contents->path,
		          cause);
	return false;
}

bool dump_file_read(struct physical *physical, uint64_t offset, void *buffer, uint64_t size)
{
	return pieces_read(&physical->file, offset, buffer, size, &physical->io.error);
}

uint64_t dump_file_uint(struct physical *physical, uint64_t offset, uint32_t size)
{
	uint8_t bytes[8];

	dump_file_read(physical, offset, bytes, size);
	return load_uint(bytes, size, physical->memory.big_endian);
}

/*
 * The flattened form, which makedumpfile writes to a pipe and QEMU always, is a series of pieces
 * that each say where they belong. An end mark follows the last.
 */
static void list_flattened(struct physical *physical, const struct raw_file *file)
{
	uint8_t header[16];

	physical->memory.is_cut = true;
	for (uint64_t at = FLATTENED_HEADER_SIZE, size; at + sizeof(header) <= file->size;
	     at += size) {
		if (!raw_read_once(file, at, header, sizeof(header), &physical->io.error))
			return;
		uint64_t offset = load64(header, true);

		size = load64(header + 8, true);
		physical->memory.is_cut = offset != END_MARK;
		if (offset > MAX_PROPER_OFFSET || (!offset && !size))
			return;
		at += sizeof(header);
		size = MIN(size, file->size - at);
		LIST_PUSH(&physical->file.list, &physical->io.error,
		          (struct stored_piece){ offset, offset + size, file, at });
	}
}

static void read_registers(struct physical *physical, uint64_t at)
{
	struct cpu_registers cpu;

	dump_file_read(physical, at, &cpu, sizeof(cpu));
	for (size_t i = 0; i < ARRAY_SIZE(cpu.words); i++)
		cpu.words[i] = load64(&cpu.words[i], physical->memory.big_endian);
	LIST_PUSH(&physical->memory.registers, &physical->io.error, cpu);
}

/* A note has the sizes of its name and its text, and a type; then those two, padded to 4 bytes. */
void dump_file_read_notes(struct physical *physical, uint64_t offset, uint64_t size)
{
	char note[sizeof(Elf32_Nhdr) + 16] = "", *name = note + sizeof(Elf32_Nhdr);

	for (uint64_t at = offset; at - offset < size && physical->note_count++ < MAX_NOTES;) {
		dump_file_read(physical, at, note, sizeof(note) - 1);
		uint64_t text_size = LOAD_MEMBER(note, Elf32_Nhdr, n_descsz);

		at += sizeof(Elf32_Nhdr) + align_up(LOAD_MEMBER(note, Elf32_Nhdr, n_namesz), 4);
		if (equal(name, "VMCOREINFO"))
			dump_file_read(physical, at, physical->vmcoreinfo,
			               MIN(text_size, VMCOREINFO_SIZE));
		if (equal(name, "CORE") && LOAD_MEMBER(note, Elf32_Nhdr, n_type) == NT_PRSTATUS)
			read_registers(physical, at + REGISTERS_AT);
		at += align_up(text_size, 4);
	}
}

static void read_segment(struct physical *physical, const uint8_t *header, bool is_64)
{
	uint64_t type = ELF_MEMBER(header, Phdr, p_type), size = ELF_MEMBER(header, Phdr, p_filesz);
	uint64_t offset = ELF_MEMBER(header, Phdr, p_offset);
	uint64_t start = ELF_MEMBER(header, Phdr, p_paddr);
	uint64_t mapped_at = ELF_MEMBER(header, Phdr, p_vaddr);
	bool is_whole = dump_file_read(physical, offset, NULL, size);

	if (type == PT_NOTE && !is_whole)
		physical_fail(physical, BAD_HEADERS);
	else if (type == PT_NOTE)
		dump_file_read_notes(physical, offset, size);
	if (type != PT_LOAD || !size || (start | size) >= MAX_PHYSICAL)
		return;
	if (mapped_at >= X86_64_IMAGE_MAP && !physical->phys_base)
		physical->phys_base = start - (mapped_at - X86_64_IMAGE_MAP);
	physical->memory.is_cut |= !is_whole;
	/* The kernel's image is in two segments, so the other may have what the file lacks of one.
	 */
	size = MIN(size, physical->file.end - MIN(physical->file.end, offset));
	LIST_PUSH(&physical->banks.list, &physical->io.error,
	          (struct stored_piece){ start, start + size, NULL, offset });
}

static bool open_elf(struct physical *physical, const uint8_t header[DUMP_HEADER_SIZE])
{
	bool is_64 = header[EI_CLASS] == ELFCLASS64;
	uint8_t entry[sizeof(Elf64_Shdr)];

	physical->memory.big_endian = header[EI_DATA] == ELFDATA2MSB;
	physical->elf_machine = (uint16_t)ELF_MEMBER(header, Ehdr, e_machine);
	uint64_t count = ELF_MEMBER(header, Ehdr, e_phnum);
	uint64_t size = is_64 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);

	/* A count that is too large for the header is in the first section's. */
	if (count == PN_XNUM) {
		dump_file_read(physical, ELF_MEMBER(header, Ehdr, e_shoff), entry, sizeof(entry));
		count = ELF_MEMBER(entry, Shdr, sh_info);
	}
	if (!count || count > MAX_SEGMENTS || ELF_MEMBER(header, Ehdr, e_phentsize) != size)
		return physical_fail(physical, BAD_HEADERS);
	for (uint64_t i = 0; i < count && physical_ok(physical); i++) {
		if (!dump_file_read(physical, ELF_MEMBER(header, Ehdr, e_phoff) + i * size, entry,
		                    size))
			return physical_fail(physical, BAD_HEADERS);
		read_segment(physical, entry, is_64);
	}
	if (!physical->banks.list.count)
		return physical_fail(
			physical,
			"the dump is unfinished: its program headers are empty, as makedumpfile -E "
			"leaves them when the disk fills up; dump with -l or -c, which is smaller");
	physical->banks.within = &physical->file;
	pieces_sort(&physical->banks);
	physical->end = physical->banks.end;
	return physical_ok(physical);
}

/* A file's name may hold commas and @ too. */
static bool take_bank(struct view *rest, struct view *name, uint64_t *address)
{
	for (size_t at = 1; at < rest->size; at++) {
		struct view after = view_after(*rest, at);

		if (take_prefix(&after, "@") && take_c_number(&after, address) &&
		    (!after.size || take_prefix(&after, ","))) {
			*name = (struct view){ rest->data, at };
			*rest = after;
			return true;
		}
	}
	return false;
}

bool dump_lists_banks(const char *path)
{
	struct view rest = view_of(path), name;
	uint64_t address;

	while (take_bank(&rest, &name, &address))
		continue;
	return *path && !rest.size;
}

static void add_bank(struct physical *physical, const struct raw_file *file, uint64_t address)
{
	if (address >= MAX_PHYSICAL)
		physical_fail(
			physical,
			"a bank's address is beyond any machine's memory; give its physical one");
	else
		LIST_PUSH(&physical->banks.list, &physical->io.error,
		          (struct stored_piece){ address, address + file->size, file, 0 });
}

/* One file that has no address, or else the banks that the path lists. */
static bool open_bare(struct physical *physical, const struct raw_file *file)
{
	struct contents *contents = physical->contents;
	struct ftd_error *error = &physical->io.error;
	struct view rest = view_of(file ? "" : contents->path), name;
	uint64_t address;

	if (file)
		add_bank(physical, file, 0);
	while (physical_ok(physical) && take_bank(&rest, &name, &address)) {
		struct raw_file *bank = contents_new(contents, sizeof(*bank), NULL, error);

		if (bank &&
		    contents_open_raw(contents, contents_keep(contents, name).data, bank, error))
			add_bank(physical, bank, address);
	}
	if (!pieces_sort(&physical->banks))
		return physical_fail(physical, "the banks overlap; check their addresses");
	physical->lacks_address = file;
	physical->memory.is_bare = true;
	physical->memory.file_size = physical->banks.stored_size;
	physical->end = physical->banks.end;
	return physical_ok(physical);
}

static bool is_elf_core(struct view first_bytes)
{
	const char *bytes = first_bytes.data;

	return first_bytes.size >= EI_NIDENT + 2 && take_prefix(&first_bytes, ELFMAG) &&
	       load16(bytes + EI_NIDENT, bytes[EI_DATA] == ELFDATA2MSB) == ET_CORE;
}

bool dump_recognises(struct view first_bytes)
{
	return is_elf_core(first_bytes) || take_prefix(&first_bytes, KDUMP_MAGIC) ||
	       take_prefix(&first_bytes, FLATTENED_MAGIC);
}

bool physical_open(struct physical *physical, struct contents *contents,
                   const struct raw_file *file)
{
	char header[DUMP_HEADER_SIZE] = "";

	physical->contents = contents;
	if (!file)
		return open_bare(physical, NULL);
	raw_read_once(file, 0, header, (size_t)MIN(file->size, sizeof(header)),
	              &physical->io.error);
	bool is_flattened = starts_with(header, FLATTENED_MAGIC);

	if (is_flattened)
		list_flattened(physical, file);
	else
		LIST_PUSH(&physical->file.list, &physical->io.error,
		          (struct stored_piece){ 0, file->size, file, 0 });
	pieces_sort(&physical->file);
	physical->memory.file_size = physical->file.stored_size;
	dump_file_read(physical, 0, header, sizeof(header));
	if (is_elf_core((struct view){ header, sizeof(header) }))
		return open_elf(physical, (uint8_t *)header);
	if (starts_with(header, KDUMP_MAGIC))
		return kdump_open(physical, (uint8_t *)header);
	return is_flattened ? physical_fail(physical, BAD_HEADERS) : open_bare(physical, file);
}

void physical_free(struct physical *physical)
{
	free(physical->file.list.items);
	free(physical->banks.list.items);
	free(physical->memory.registers.items);
	raw_io_free(&physical->io);
}

bool physical_read(struct physical *physical, uint64_t address, void *buffer, size_t size)
{
	if (physical->kdump)
		return kdump_read(physical, address, buffer, size);
	return pieces_read(&physical->banks, address, buffer, size, &physical->io.error);
}

bool physical_skip_hole(const struct physical *physical, uint64_t *address)
{
	const struct stored_piece *banks = physical->banks.list.items;
	size_t next = FIRST_ABOVE(banks, physical->banks.list.count, end, *address);

	if (next < physical->banks.list.count)
		*address = MAX(*address, align_up(banks[next].start, MEMORY_BLOCK));
	while (physical->kdump && *address < physical->end && !kdump_has_page(physical, *address))
		*address += MEMORY_BLOCK;
	return *address < physical->end;
}
