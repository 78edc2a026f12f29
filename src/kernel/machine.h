/*
 * What decoding needs to know about the traced machine and its kernel. It is a plain value inside
 * the capture's facts, and does not change once the capture is open.
 */
#pragma once

#include "base/lines.h"

#define LINUX(major, minor, patch) ((major)*1000000U + (minor)*1000U + (patch))

/* Families of kernels that got some changes ahead of Linus's. */
enum flavor {
	FLAVOR_REALTIME = 1 << 0,
	FLAVOR_RED_HAT = 1 << 1,
};

struct machine {
	bool big_endian;
	bool char_signed;
	uint32_t long_size;
	uint32_t page_size;  /* of a ring buffer page, or sub-buffer */
	uint32_t version;    /* as the capture states it and LINUX() makes it; 0 if it does not */
	uint32_t older_than; /* what the formats show, for want of a version; 0 if nothing */
	unsigned flavors;
	uint32_t hz; /* CONFIG_HZ; 0 if unknown */
};

/* A kernel of unknown version counts as the newest that could have written its formats. */
static inline uint32_t kernel_age(const struct machine *machine)
{
	if (machine->version)
		return machine->version;
	return machine->older_than ? machine->older_than - 1 : UINT32_MAX - 1;
}

/* For tables whose rows carry a version, such as a driver's opcodes. All else is in quirks.h. */
static inline bool kernel_since(const struct machine *machine, uint32_t version)
{
	return kernel_age(machine) >= version;
}

HOT_INLINE uint64_t load_long(const struct machine *machine, const void *at)
{
	return machine->long_size == 8 ? load64(at, machine->big_endian)
	                               : load32(at, machine->big_endian);
}

#define LAST_ERRNO 4095ULL

/*
 * A function's return value, negative if it is an error. The record has a whole register, in which
 * an int's sign need not be extended. This is the rule of print_graph_retval().
 */
static inline uint64_t return_value(uint64_t bits)
{
	return bits <= UINT32_MAX && bits > UINT32_MAX - LAST_ERRNO ? extend(bits, 4, true) : bits;
}

/*
 * The instruction set, under the one name that uname -m prints; NULL where the text does not
 * decide. The first takes any spelling that suits the machine, such as "amd64". The second looks
 * for one among the words of /proc/version or uname -a.
 */
const char *architecture_named(const struct machine *machine, struct view name);
const char *architecture_mentioned(const struct machine *machine, struct view text);

/*
 * These take such a name, and give NULL for a number that is not known. The names come from tables
 * in the library, and not from the machine that decodes. The first searches a few hundred rows, so
 * ask once for each number. For errors, an unknown architecture, "", counts as most do.
 */
const char *syscall_name(const char *architecture, int64_t number);
const char *errno_name(const char *architecture, int number); /* "ENOENT" for 2 */

/*
 * Numbers out of the "field:" lines of a format or of header_page, for when the machine is not yet
 * known well enough to parse them whole. Each is 0 if the text does not say. The first gives the
 * number after `label` on the first line that holds `field`.
 */
static inline uint32_t declared_number(struct view text, const char *field, const char *label)
{
	struct view line, part;

	if (!take_past(&text, field) || !take_line(&text, &line))
		return 0;
	while (take_until(&line, ';', &part)) {
		if (value_after(part, label).data)
			return (uint32_t)MIN(number_after(part, label), UINT32_MAX / 2);
	}
	return 0;
}

static inline uint32_t declared_long_size(struct view header_page)
{
	return declared_number(header_page, " commit;", "size:");
}

static inline uint32_t declared_page_size(struct view header_page)
{
	return declared_number(header_page, " data;", "offset:") +
	       declared_number(header_page, " data;", "size:");
}
