/*
 * A capture that is a folder, on disk or in an archive, in any of the layouts that people save.
 * The contents own all that is opened and read, and a failure sticks in them.
 */
#pragma once

#include "contents/contents.h"

/* `path` is NULL if the options name the per-CPU files instead. */
void folder_read(struct contents *contents, const char *path);

/* cpuN, cpuN.raw, or NAME.cpuN as trace-cmd leaves them; each may end in .gz or the like. */
bool parse_cpu_name(const char *name, uint64_t *number);
/* Whether `folder` has such files, or a folder for them. */
bool cpu_files_are_in(struct contents *contents, const char *folder);

/* format_files.c. Reads each SYSTEM/EVENT/format below `folder`. */
void format_files_read(struct contents *contents, const char *folder);
/*
 * Formats that are no part of a capture, as a driver's author has them before any recording: a
 * file, or all that lie up to `depth` folders below one. There may be none.
 */
void loose_format_read(struct contents *contents, const struct raw_file *file);
void loose_formats_read(struct contents *contents, const char *folder, int depth);
