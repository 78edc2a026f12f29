/*
 * A file of type 1 has the pages of Huawei's HongMeng kernel, with all CPUs' mixed together. A page
 * starts with a time, the room for its data and its CPU. Each record follows its distance from that
 * time and its size, and a size of 0 ends them. The records themselves are laid out as Linux's are.
 *
 * The pages are listed when the file is opened. The contents own that list, and each CPU's source
 * picks its own pages from it.
 */
#pragma once

#include "contents/contents.h"
#include "input/hitrace/sections.h"

/* Adds the CPUs. `sections` are those that hold pages or are unknown; `file` lasts as the contents
 * do. */
bool hitrace_add_hongmeng_cpus(struct contents *contents, const struct raw_file *file,
                               const struct hitrace_section *sections, size_t count,
                               struct ftd_error *error);
