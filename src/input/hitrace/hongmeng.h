/*
 * A file of type 1 has the pages of Huawei's HongMeng kernel, with all CPUs' mixed together. They
 * are listed when the file is opened, however torn they are.
 */
#pragma once

#include "contents/contents.h"
#include "input/hitrace/sections.h"

/* `sections` are those that hold pages or are unknown. `file` lasts as long as the contents. */
bool hitrace_add_hongmeng_cpus(struct contents *contents, const struct raw_file *file,
                               const struct hitrace_section *sections, size_t count,
                               struct ftd_error *error);
