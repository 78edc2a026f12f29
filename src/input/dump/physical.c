#include "input/dump/physical.h"

bool physical_fail(struct physical *physical, const char *cause)
{
	if (physical_ok(physical))
		error_set(&physical->io.error, FTD_ERR_INPUT, "%s: %s", physical->file.raw->path,
		          cause);
	return false;
}

bool physical_bad_header(struct physical *physical)
{
	return physical_fail(physical,
	                     "the dump's headers are cut short or corrupt; copy it again");
}

bool physical_open(struct physical *physical, const struct raw_file *raw)
{
	uint8_t header[DUMP_HEADER_SIZE];

	if (!dump_file_open(&physical->file, raw, &physical->io.error))
		return false;
	physical->is_cut = physical->file.is_cut;
	dump_file_read(&physical->file, (struct file_part){ 0, sizeof(header) }, header);
	if (is_elf_core((struct view){ (const char *)header, sizeof(header) }))
		return banks_read_elf(physical, header);
	if (memcmp(header, KDUMP_MAGIC, sizeof(KDUMP_MAGIC) - 1) == 0)
		return kdump_read_header(physical, header);
	return physical_bad_header(physical);
}

void physical_free(struct physical *physical)
{
	kdump_free(physical->kdump);
	free(physical->banks.items);
	dump_file_free(&physical->file);
	raw_io_free(&physical->io);
}
