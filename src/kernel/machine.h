/* What decoding needs to know about the traced machine and its kernel. */
#pragma once

#include "base/bytes.h"

#define LINUX(major, minor, patch) ((major)*1000000U + (minor)*1000U + (patch))

struct machine {
	bool big_endian;
	bool char_signed;
	uint32_t long_size;
	uint32_t page_size; /* of a ring buffer page, or sub-buffer */
	uint32_t version;   /* as LINUX() makes it; 0 if unknown */
	uint32_t hz;        /* CONFIG_HZ; 0 if unknown */
};

/* A kernel of unknown version counts as the newest. */
static inline bool kernel_since(const struct machine *machine, uint32_t version)
{
	return !machine->version || machine->version >= version;
}

HOT_INLINE uint64_t load_long(const struct machine *machine, const void *at)
{
	return machine->long_size == 8 ? load64(at, machine->big_endian)
	                               : load32(at, machine->big_endian);
}
