/*
 * The ways in which kernels differ without their formats saying so. Code asks for a behaviour by
 * name, and one table says which kernels have it. Nothing here holds any state.
 */
#pragma once

#include "kernel/machine.h"

enum quirk {
	/* The columns before each record */
	QUIRK_WIDE_PIDS,
	QUIRK_MIGRATE_DISABLE_COLUMN,
	QUIRK_PREEMPT_RESCHED_FLAG, /* bit 0x20; PREEMPT_RT's lazy flag had it before */
	QUIRK_NMI_FLAG,             /* bit 0x40; PREEMPT_RT's lazy flag had it before */
	QUIRK_BH_OFF_FLAG,          /* bit 0x80; PREEMPT_RT's lazy flag had it before */
	QUIRK_LAZY_RESCHED_FLAG,    /* bit 0x02, which meant that interrupts' state is unknown */

	/* printf */
	QUIRK_BPRINT_STORES_TEXT, /* a %p that follows its pointer is printed as it is recorded */
	QUIRK_NULL_POINTER_WORD,  /* a plain %p prints NULL as (null) */
	QUIRK_HEX_GROUPS_JOINED,  /* __print_hex() leaves out the space after each 16 bytes */

	/* Events */
	QUIRK_SYSCALL_HEX_PREFIX,      /* "0x" before arguments from 10 up */
	QUIRK_COUNTED_SYNTHETIC_STACK, /* its first word counts the callers, and does not print */
	QUIRK_LABELLED_RETURN_VALUE,   /* a call graph has "ret=0x0", not "= 0x0" */
	QUIRK_WIDE_BLK_RECORDS,        /* the blk tracer writes struct blk_io_trace2 */
	QUIRK_REPORTED_TASK_STATES,    /* prev_state has one bit for each letter of "SDTtXZPI" */

	/* Symbols */
	QUIRK_MODULES_IN_PIECES, /* each kind of a module's sections has pages of its own */

	QUIRK_COUNT,
};

bool kernel_has(const struct machine *machine, enum quirk quirk);
