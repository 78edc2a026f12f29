/*
 * A capture that is a raw file of OpenHarmony's hitrace: formats, task names and pages, which are
 * Linux's or HongMeng's. The pages stay where they are, and all else goes into the contents.
 */
#pragma once

#include "contents/contents.h"
#include "input/hitrace/sections.h"

bool hitrace_recognises(struct view first_bytes);
bool hitrace_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error);

/* The rest is for this folder alone. */

bool hitrace_add_formats(struct contents *contents, struct view text, bool is_hongmeng,
                         struct ftd_error *error);

/* Whether a page is worth walking for the marker that ties the clock to real time. */
bool hitrace_may_tie_clock(const struct contents *contents, const uint8_t *page, size_t size);
/* Takes the tie from the first of these records that is such a marker. */
bool hitrace_tie_clock(struct contents *contents, const uint8_t *bytes, const struct entry *entries,
                       uint32_t count, struct ftd_error *error);

/* `sections` are those that hold pages or are unknown. `file` lasts as long as the contents. */
bool hitrace_add_linux_cpus(struct contents *contents, const struct raw_file *file,
                            const struct hitrace_section *sections, size_t count,
                            struct ftd_error *error);
bool hitrace_add_hongmeng_cpus(struct contents *contents, const struct raw_file *file,
                               const struct hitrace_section *sections, size_t count,
                               struct ftd_error *error);
