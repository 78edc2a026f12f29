#include "input/dump/physical.h"

#include "base/lines.h"

#define MAX_NOTES (1U << 16)
#define NOTE_NAME "VMCOREINFO"
#define REGISTERS_AT 112 /* in a 64-bit struct elf_prstatus */

bool physical_fail(struct physical *physical, const char *cause)
{
	if (physical_ok(physical))
		error_set(&physical->io.error, FTD_ERR_INPUT, "%s: %s", physical->file.path, cause);
	return false;
}

bool physical_bad_header(struct physical *physical)
{
	return physical_fail(physical,
	                     "the dump's headers are cut short or corrupt; copy it again");
}

static void read_registers(struct physical *physical, uint64_t at)
{
	struct cpu_registers cpu;

	dump_file_read(&physical->file, (struct file_part){ at, sizeof(cpu) }, &cpu);
	for (size_t i = 0; i < ARRAY_SIZE(cpu.words); i++)
		cpu.words[i] = load64(&cpu.words[i], physical->big_endian);
	LIST_PUSH(&physical->registers, &physical->io.error, cpu);
}

/* A note has the sizes of its name and its text, and a type; then those two, padded to 4 bytes. */
void physical_read_notes(struct physical *physical, struct file_part notes)
{
	char start[sizeof(Elf32_Nhdr) + sizeof(NOTE_NAME)], *name = start + sizeof(Elf32_Nhdr);

	for (uint64_t at = notes.offset;
	     at - notes.offset < notes.size && physical->note_count < MAX_NOTES;
	     physical->note_count++) {
		dump_file_read(&physical->file, (struct file_part){ at, sizeof(start) }, start);
		uint64_t size = load32(start + 4, physical->big_endian);

		at += sizeof(Elf32_Nhdr) + align_up(load32(start, physical->big_endian), 4);
		if (memcmp(name, NOTE_NAME, sizeof(NOTE_NAME)) == 0)
			dump_file_read(&physical->file,
			               (struct file_part){ at, MIN(size, VMCOREINFO_SIZE) },
			               physical->vmcoreinfo);
		if (memcmp(name, "CORE", sizeof("CORE")) == 0 &&
		    load32(start + 8, physical->big_endian) == NT_PRSTATUS)
			read_registers(physical, at + REGISTERS_AT);
		at += align_up(size, 4);
	}
}

bool physical_open(struct physical *physical, const char *path, const struct dump_part *parts,
                   size_t count)
{
	uint8_t header[DUMP_HEADER_SIZE];
	struct view first_bytes = { (const char *)header, sizeof(header) };

	physical->file = (struct dump_file){ .path = path, .error = &physical->io.error };
	if (parts[0].has_address)
		return banks_read_bare(physical, parts, count);
	if (!dump_file_open(&physical->file, &parts[0].file))
		return false;
	physical->is_cut = physical->file.is_cut;
	dump_file_read(&physical->file, (struct file_part){ 0, sizeof(header) }, header);
	if (is_elf_core(first_bytes))
		return banks_read_elf(physical, header);
	if (take_prefix(&first_bytes, KDUMP_MAGIC))
		return kdump_read_header(physical, header);
	if (physical->file.stored_size != parts[0].file.size)
		return physical_bad_header(physical); /* of what was flattened */
	physical->lacks_address = true;
	return banks_read_bare(physical, parts, 0);
}

void physical_free(struct physical *physical)
{
	kdump_free(physical->kdump);
	free(physical->banks.items);
	free(physical->registers.items);
	free(physical->file.pieces.items);
	raw_io_free(&physical->io);
}
