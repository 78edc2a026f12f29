/*
 * VMCOREINFO is the kernel's note for readers of its dumps: lines such as "PAGESIZE=4096" and
 * "SYMBOL(_stext)=ffffffff81000000". Everything else in a dump is found through it.
 */

#include "base/lines.h"
#include "input/dump/physical.h"

#define BLOCKS_PER_REPORT 4096
/* The kernel keeps it as an ELF note, which starts a page. */
#define NOTE_NAME_AT 12
#define NOTE_START "VMCOREINFO\0\0OSRELEASE="
#define NOTE_TEXT_AT 24
#define UTS_NAME_SIZE 65

bool vmcoreinfo_get(struct view text, const char *kind, const char *name, uint64_t *value)
{
	char key[128];

	snprintf(key, sizeof(key), "%s(%s)=", kind, name);
	struct view rest = value_after(text, key);
	bool is_negative = take_prefix(&rest, "-");

	if (!take_number(&rest, equal(kind, "SYMBOL") || take_prefix(&rest, "0x") ? 16 : 10, value))
		return false;
	if (is_negative)
		*value = -*value;
	return true;
}

uint64_t vmcoreinfo_symbol(struct view text, const char *name)
{
	uint64_t value;

	return vmcoreinfo_get(text, "SYMBOL", name, &value) ? value : 0;
}

/* The text of the note at an address; NULL if none starts there. */
static const char *read_note(struct physical *physical, uint64_t address,
                             char note[VMCOREINFO_SIZE + 1])
{
	size_t size = 0;

	if (!physical_read(physical, address, note, NOTE_NAME_AT + sizeof(NOTE_START)) ||
	    memcmp(note + NOTE_NAME_AT, NOTE_START, sizeof(NOTE_START) - 1) != 0)
		return NULL;
	while (size < VMCOREINFO_SIZE &&
	       physical_read(physical, address + size, note + size, MEMORY_BLOCK))
		size += MEMORY_BLOCK;
	note[MAX(size, NOTE_TEXT_AT)] = '\0';
	return vmcoreinfo_symbol(view_of(note + NOTE_TEXT_AT), "_stext") ? note + NOTE_TEXT_AT
	                                                                 : NULL;
}

/* A hypervisor has the note only if the guest told it where to look. */
bool vmcoreinfo_find(struct physical *physical)
{
	/* Headers may claim more than the file can hold. A packed page takes at least a byte. */
	uint64_t most = physical->memory.file_size / (physical->kdump ? 1 : MEMORY_BLOCK) + 1;
	char note[VMCOREINFO_SIZE + 1];

	/* Hyper-V's converter writes a note with nothing real in it. */
	if (vmcoreinfo_symbol(view_of(physical->vmcoreinfo), "_stext"))
		return true;
	physical->vmcoreinfo[0] = '\0';
	for (uint64_t at = 0, seen = 0;
	     seen < most && physical_ok(physical) && physical_skip_hole(physical, &at);
	     at += MEMORY_BLOCK) {
		if (seen++ % BLOCKS_PER_REPORT == 0 &&
		    !contents_progress(physical->contents,
		                       OPENING_SHARE * (double)at / (double)physical->end,
		                       &physical->io.error))
			return false;
		const char *text = read_note(physical, at, note);

		if (text && physical->vmcoreinfo[0] && !equal(text, physical->vmcoreinfo))
			return physical_fail(
				physical,
				"its memory holds the VMCOREINFO of several boots; dump a guest as ELF, "
				"with '-device vmcoreinfo' and the module qemu_fw_cfg");
		if (text)
			memcpy(physical->vmcoreinfo, text, strlen(text) + 1);
	}
	if (physical->vmcoreinfo[0])
		return physical_ok(physical);
	if (physical->lacks_address)
		return false;
	if (physical->memory.is_cut)
		return physical_fail(physical, "it is cut short, before the kernel's VMCOREINFO");
	return physical_fail(physical,
	                     "it has no VMCOREINFO, which locates the kernel: it is a program's "
	                     "core file, a bank is missing, or the kernel was built without kdump");
}

static bool is_blank(struct physical *physical, uint64_t offset, uint64_t size)
{
	uint8_t block[MEMORY_BLOCK];

	for (uint64_t done = 0; done < size; done += sizeof(block)) {
		if (dump_file_read(physical, offset + done, block, sizeof(block)) &&
		    !all_zero(block, sizeof(block)))
			return false;
	}
	return true;
}

/*
 * The note gives the physical address of the kernel's release, so the place of that in the file
 * gives the start. A copy of the image that never ran, such as kdump's, has no page tables.
 */
bool vmcoreinfo_place_memory(struct physical *physical, uint64_t image_offset)
{
	struct view text = view_of(physical->vmcoreinfo), release = value_after(text, "OSRELEASE=");
	uint64_t root = vmcoreinfo_symbol(text, "swapper_pg_dir") - image_offset;
	uint64_t address = 4; /* of the names in their struct, in kernels that do not say */
	char found[UTS_NAME_SIZE] = "";

	vmcoreinfo_get(text, "OFFSET", "uts_namespace.name", &address);
	address += vmcoreinfo_symbol(text, "init_uts_ns") - image_offset + 2ULL * UTS_NAME_SIZE;
	for (uint64_t at = address % MEMORY_BLOCK;
	     at <= MIN(address, physical->end) && physical_ok(physical); at += MEMORY_BLOCK) {
		uint64_t start = address - at;

		dump_file_read(physical, at, found, sizeof(found) - 1);
		if (!view_is(release, found) ||
		    is_blank(physical, root - start, number_after(text, "PAGESIZE=")))
			continue;
		physical->banks.list.items[0].start = start;
		physical->banks.list.items[0].end += start;
		return true;
	}
	return physical_fail(
		physical,
		"it is bare memory that lacks the kernel's image; name each bank as FILE@ADDRESS");
}
