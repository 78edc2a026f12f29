/*
 * A capture that is a folder, on disk or in an archive, in any of the layouts that people save.
 * The contents own all that is opened and read.
 */
#pragma once

#include "contents/contents.h"

/* `path` is NULL if the options name the per-CPU files instead. */
bool folder_read(struct contents *contents, const char *path, struct ftd_error *error);

/* Reads each SYSTEM/EVENT/format below `folder`. */
bool format_files_read(struct contents *contents, const char *folder, struct ftd_error *error);
/* Reads those in an event's folder, a system's or events/. There may be none. */
bool loose_formats_read(struct contents *contents, const char *folder, struct ftd_error *error);
bool loose_format_read(struct contents *contents, const struct raw_file *file,
                       struct ftd_error *error);

/* cpuN, cpuN.raw, or NAME.cpuN as trace-cmd leaves them; each may end in .gz or the like. */
bool parse_cpu_name(const char *name, uint64_t *number);
/* Whether `folder` has such files, or a folder for them. */
bool cpu_files_are_in(struct contents *contents, const char *folder);
/* Adds a CPU of `instance` for each. One that cannot be read is added as damage. */
bool cpu_files_read(struct contents *contents, const char *folder, const char *instance,
                    struct ftd_error *error);
