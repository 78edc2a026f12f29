/*
 * The kernel's own symbols, from the packed tables that VMCOREINFO locates or from a file that the
 * user named. They go into the walk's text as /proc/kallsyms has them, and those of variables into
 * its table of symbols. All else in a dump is found through these.
 */
#pragma once

#include "input/dump/walk.h"

bool symbols_write_kernel(struct walk *walk);
/* One line of kallsyms. `module` is NULL for the kernel's own. */
void symbols_write_line(struct walk *walk, uint64_t address, char type, struct view name,
                        const char *module);
