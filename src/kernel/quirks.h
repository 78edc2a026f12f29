/*
 * The ways in which kernels differ without their formats saying so. Code asks for a behaviour by
 * name, and this list says which kernels have it.
 */
#pragma once

#include "kernel/machine.h"

/* The kernels from `since` and before `until` that have all of `flavors`. */
struct kernels {
	uint32_t since, until;
	unsigned flavors;
};

typedef const struct kernels quirk[3];

#define SINCE(major, minor, patch) .since = LINUX(major, minor, patch), .until = UINT32_MAX

/* The columns before each record. PREEMPT_RT's lazy flag had bits 0x20, 0x40 and 0x80 before. */
static quirk QUIRK_WIDE_PIDS = { { SINCE(5, 8, 13) },
	                         { LINUX(5, 4, 69), LINUX(5, 5, 0), 0 },
	                         { LINUX(4, 19, 150), LINUX(4, 20, 0), 0 } };
static quirk QUIRK_MIGRATE_DISABLE_COLUMN = { { SINCE(5, 15, 0) },
	                                      { SINCE(5, 14, 0), FLAVOR_RED_HAT } };
static quirk QUIRK_PREEMPT_RESCHED_FLAG = { { SINCE(3, 13, 0) } }; /* bit 0x20 */
static quirk QUIRK_NMI_FLAG = { { SINCE(4, 6, 0) } };              /* bit 0x40 */
/* Bit 0x80. */
static quirk QUIRK_BH_OFF_FLAG = { { SINCE(5, 17, 0) }, { SINCE(5, 14, 0), FLAVOR_RED_HAT } };
/* Bit 0x02, which meant that interrupts' state is unknown. */
static quirk QUIRK_LAZY_RESCHED_FLAG = { { SINCE(6, 13, 0) }, { SINCE(6, 6, 0), FLAVOR_REALTIME } };

/* A %p that follows its pointer is printed as it is recorded. */
static quirk QUIRK_BPRINT_STORES_TEXT = { { SINCE(4, 16, 0) } };
/* A plain %p prints NULL as (null). */
static quirk QUIRK_NULL_POINTER_WORD = { { 0, LINUX(5, 2, 0), 0 } };
/* __print_hex() leaves out the space after each 16 bytes. */
static quirk QUIRK_HEX_GROUPS_JOINED = { { LINUX(5, 4, 0), LINUX(6, 4, 0), 0 } };

/* "0x" comes before a system call's arguments from 10 up. */
static quirk QUIRK_SYSCALL_HEX_PREFIX = { { SINCE(6, 18, 0) } };
/* Its first word counts the callers, and does not print. */
static quirk QUIRK_COUNTED_SYNTHETIC_STACK = { { SINCE(6, 4, 13) } };
/* A call graph has "ret=0x0", not "= 0x0". */
static quirk QUIRK_LABELLED_RETURN_VALUE = { { SINCE(6, 13, 0) } };
/* The blk tracer writes struct blk_io_trace2. */
static quirk QUIRK_WIDE_BLK_RECORDS = { { SINCE(6, 19, 0) } };
/* prev_state has one bit for each letter of "SDTtXZPI". */
static quirk QUIRK_REPORTED_TASK_STATES = { { SINCE(4, 14, 0) } };

/* Each kind of a module's sections has pages of its own. */
static quirk QUIRK_MODULES_IN_PIECES = { { SINCE(6, 4, 0) } };

static inline bool kernel_has(const struct machine *machine, quirk kernels)
{
	uint32_t age = kernel_age(machine);

	for (size_t i = 0; i < sizeof(quirk) / sizeof(*kernels); i++) {
		if (age >= kernels[i].since && age < kernels[i].until &&
		    !(kernels[i].flavors & ~machine->flavors))
			return true;
	}
	return false;
}
