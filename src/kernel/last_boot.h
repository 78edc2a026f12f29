/*
 * last_boot_info: a buffer in reserved memory outlives a restart, and this file says where the
 * kernel that wrote its records lay. All other side files are then of the boot that saved it.
 * A struct last_boot points into the file's text, and owns its list of modules.
 */
#pragma once

#include "kernel/modules.h"

struct last_boot {
	bool is_set; /* the records are an earlier boot's */
	/* Linux 6.12 to 6.14 say how far the kernel has moved since, and nothing of modules. */
	uint64_t text_delta, data_delta;
	/* Later ones give the addresses of _text and of each module's code. */
	uint64_t text;
	struct map modules;
};

/* False if memory runs out. */
bool last_boot_parse(struct last_boot *last_boot, struct view text);
/*
 * Whether the text says that the records are the running boot's. Deltas of 0 count as that, though
 * an earlier boot at the same address also gives them.
 */
bool last_boot_is_current(struct view text);
