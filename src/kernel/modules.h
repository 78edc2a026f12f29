/*
 * Where modules lie in memory, by name: as /proc/modules says of one boot, or last_boot_info of
 * another. The names point into that text. A list is a map of struct module, in the text's order,
 * and whoever fills it in frees it.
 */
#pragma once

#include "base/bytes.h"
#include "base/list.h"

struct address_range {
	uint64_t start, end;
};

#define ALL_ADDRESSES ((struct address_range){ 0, UINT64_MAX })

static inline bool range_has(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

struct module {
	uint64_t key; /* the name's hash */
	struct view name;
	struct address_range range; /* it starts with its code; the end is 0 if it is not known */
	bool has_symbols;           /* in kallsyms */
	uint64_t start_in_table;    /* of the last boot's: where kallsyms has its code; else 0 */
};

/* False if memory runs out. A later module of the same name replaces the first. */
bool modules_parse(struct map *modules, struct view proc_modules);
/* NULL if there is none of that name. */
struct module *modules_find(const struct map *modules, struct view name);

/*
 * A buffer in reserved memory outlives a restart, and last_boot_info says where the kernel that
 * wrote its records lay. All other side files are then of the boot that saved it.
 */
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
