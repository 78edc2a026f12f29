/*
 * VMCOREINFO is the kernel's note for readers of its dumps: lines such as "PAGESIZE=4096" and
 * "SYMBOL(_stext)=ffffffff81000000". Everything else in a dump is found through it.
 */
#pragma once

#include "input/dump/physical.h"

/* Makes sure that the memory's `vmcoreinfo` is the kernel's, by a search if its headers lack it. */
bool vmcoreinfo_find(struct physical *physical, const struct contents *contents);
/* Finds where bare memory starts. The kernel's image is mapped `image_offset` above where it lies.
 */
bool vmcoreinfo_place_memory(struct physical *physical, uint64_t image_offset);
/* The value of the line "KIND(name)=". */
bool vmcoreinfo_get(struct view text, const char *kind, const char *name, uint64_t *value);

/* Likewise, with 0 if there is no such line. */
static inline uint64_t vmcoreinfo_value(struct view text, const char *kind, const char *name)
{
	uint64_t value;

	return vmcoreinfo_get(text, kind, name, &value) ? value : 0;
}
