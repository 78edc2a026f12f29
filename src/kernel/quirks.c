#include "kernel/quirks.h"

#define EVER UINT32_MAX

/* The kernels from `since` and before `until` that have all of `flavors`. */
struct kernels {
	uint32_t since, until;
	unsigned flavors;
};

static const struct kernels quirks[QUIRK_COUNT][3] = {
	[QUIRK_WIDE_PIDS] = { { LINUX(5, 8, 13), EVER, 0 },
	                      { LINUX(5, 4, 69), LINUX(5, 5, 0), 0 },
	                      { LINUX(4, 19, 150), LINUX(4, 20, 0), 0 } },
	[QUIRK_MIGRATE_DISABLE_COLUMN] = { { LINUX(5, 15, 0), EVER, 0 },
	                                   { LINUX(5, 14, 0), EVER, FLAVOR_RED_HAT } },
	[QUIRK_PREEMPT_RESCHED_FLAG] = { { LINUX(3, 13, 0), EVER, 0 } },
	[QUIRK_NMI_FLAG] = { { LINUX(4, 6, 0), EVER, 0 } },
	[QUIRK_BH_OFF_FLAG] = { { LINUX(5, 17, 0), EVER, 0 },
	                        { LINUX(5, 14, 0), EVER, FLAVOR_RED_HAT } },
	[QUIRK_LAZY_RESCHED_FLAG] = { { LINUX(6, 13, 0), EVER, 0 },
	                              { LINUX(6, 6, 0), EVER, FLAVOR_REALTIME } },
	[QUIRK_BPRINT_STORES_TEXT] = { { LINUX(4, 16, 0), EVER, 0 } },
	[QUIRK_NULL_POINTER_WORD] = { { 0, LINUX(5, 2, 0), 0 } },
	[QUIRK_HEX_GROUPS_JOINED] = { { LINUX(5, 4, 0), LINUX(6, 4, 0), 0 } },
	[QUIRK_SYSCALL_HEX_PREFIX] = { { LINUX(6, 18, 0), EVER, 0 } },
	[QUIRK_COUNTED_SYNTHETIC_STACK] = { { LINUX(6, 4, 13), EVER, 0 } },
	[QUIRK_LABELLED_RETURN_VALUE] = { { LINUX(6, 13, 0), EVER, 0 } },
	[QUIRK_WIDE_BLK_RECORDS] = { { LINUX(6, 19, 0), EVER, 0 } },
	[QUIRK_REPORTED_TASK_STATES] = { { LINUX(4, 14, 0), EVER, 0 } },
	[QUIRK_MODULES_IN_PIECES] = { { LINUX(6, 4, 0), EVER, 0 } },
};

bool kernel_has(const struct machine *machine, enum quirk quirk)
{
	uint32_t age = kernel_age(machine);

	for (size_t i = 0; i < ARRAY_SIZE(quirks[quirk]); i++) {
		const struct kernels *kernels = &quirks[quirk][i];

		if (age >= kernels->since && age < kernels->until &&
		    !(kernels->flavors & ~machine->flavors))
			return true;
	}
	return false;
}
