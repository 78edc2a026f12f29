/*
 * A folder of per-CPU files, or of per-CPU folders, under any of the names that tools give them.
 * The contents own what is opened and read.
 */
#pragma once

#include "contents/contents.h"

/* cpuN, cpuN.raw, or NAME.cpuN as trace-cmd leaves them; each may end in .gz or the like. */
bool parse_cpu_name(const char *name, uint64_t *number);
/* Whether `folder` has such files, or a folder for them. */
bool cpu_files_are_in(struct contents *contents, const char *folder);
/* Adds a CPU of `instance` for each. One that cannot be read is added as damage. */
bool cpu_files_read(struct contents *contents, const char *folder, const char *instance,
                    struct ftd_error *error);
