#include "input/dump/vmcoreinfo.h"

#include <stdio.h>

#include "base/lines.h"

#define BLOCKS_PER_REPORT 4096
/* The kernel keeps it as an ELF note, which starts a page. */
#define NOTE_NAME_AT 12
#define NOTE_START "VMCOREINFO\0\0OSRELEASE="
#define NOTE_TEXT_AT 24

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

/* Hyper-V's converter writes a note with nothing real in it. */
static bool is_real(const char *text)
{
	return vmcoreinfo_value(view_of(text), "SYMBOL", "_stext");
}

/* The text of the note at an address; NULL if none starts there. */
static const char *read_note(struct physical *physical, uint64_t address,
                             char note[VMCOREINFO_SIZE + 1])
{
	size_t size = 0;

	if (!physical->read(physical, address, note, NOTE_NAME_AT + sizeof(NOTE_START)) ||
	    memcmp(note + NOTE_NAME_AT, NOTE_START, sizeof(NOTE_START) - 1) != 0)
		return NULL;
	while (size < VMCOREINFO_SIZE &&
	       physical->read(physical, address + size, note + size, MEMORY_BLOCK))
		size += MEMORY_BLOCK;
	note[MAX(size, NOTE_TEXT_AT)] = '\0';
	return is_real(note + NOTE_TEXT_AT) ? note + NOTE_TEXT_AT : NULL;
}

/* A hypervisor has the note only if the guest told it where to look. */
bool vmcoreinfo_find(struct physical *physical, const struct contents *contents)
{
	/* Headers may claim more than the file can hold. A packed page takes a byte at the least.
	 */
	uint64_t most = physical->file.raw->size / (physical->kdump ? 1 : MEMORY_BLOCK) + 1;
	char note[VMCOREINFO_SIZE + 1];

	if (is_real(physical->vmcoreinfo))
		return true;
	physical->vmcoreinfo[0] = '\0';
	for (uint64_t at = 0, seen = 0;
	     seen < most && physical_ok(physical) && physical->skip_hole(physical, &at);
	     at += MEMORY_BLOCK) {
		if (seen++ % BLOCKS_PER_REPORT == 0 &&
		    !contents_progress(contents, OPENING_SHARE * (double)at / (double)physical->end,
		                       &physical->io.error))
			return false;
		const char *text = read_note(physical, at, note);

		if (text && physical->vmcoreinfo[0] && !equal(text, physical->vmcoreinfo))
			return physical_fail(
				physical,
				"its memory holds the VMCOREINFO of several boots; give the guest "
				"'-device vmcoreinfo' and the module qemu_fw_cfg");
		if (text)
			memcpy(physical->vmcoreinfo, text, strlen(text) + 1);
	}
	if (physical->vmcoreinfo[0])
		return physical_ok(physical);
	if (physical->is_cut)
		return physical_fail(physical, "it is cut short, before the kernel's VMCOREINFO");
	return physical_fail(physical,
	                     "it has no VMCOREINFO, which locates the kernel: it is a program's "
	                     "core file, or the kernel was built without kdump");
}
