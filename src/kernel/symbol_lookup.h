/*
 * From an address to a symbol, by the rules of the kernel's kallsyms_lookup(). It keeps nothing;
 * a match points into the table's text.
 */
#pragma once

#include "kernel/kallsyms.h"
#include "kernel/machine.h"
#include "kernel/modules.h"

/* What a look-up draws on. */
struct symbol_map {
	struct symbol_table table;
	struct map modules; /* of the boot that the table's text is from */
	const struct machine *machine;
};

struct symbol_match {
	struct view name, module; /* the module is empty for the kernel's own */
	uint64_t offset, size;
	size_t index; /* in the table; also set when the address lies in a gap */
};

/* False if the kernel would print the address as a number. */
bool symbol_lookup(const struct symbol_map *map, uint64_t address, struct symbol_match *match);
/* Whether a symbol marks out the kernel, or an end of a module's code or data. */
bool symbol_bears_on_others(const struct symbol_table *table, size_t index);
