/*
 * A file of type 0 has Linux's own pages. While it records, hitrace empties each CPU's buffer again
 * and again, so a CPU's pages lie in many sections. They are joined here for the ordinary source.
 */
#pragma once

#include "contents/contents.h"
#include "input/hitrace/sections.h"

/* `sections` are those that hold pages or are unknown. `file` lasts as long as the contents. */
bool hitrace_add_linux_cpus(struct contents *contents, const struct raw_file *file,
                            const struct hitrace_section *sections, size_t count,
                            struct ftd_error *error);
