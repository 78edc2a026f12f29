/*
 * Finds the traced machine's byte order, word size and page size by trying each on the first
 * pages. header_page may be missing or wrong, so it only settles what the pages leave open.
 * Also knows the ways in which a copy spoils raw pages.
 */
#pragma once

#include "ring/window.h"

/*
 * `machine` comes in with what the headers suggest, or 0. The options override the pages. Instances
 * may differ in page size: unless `instance` is NULL, only its CPUs are looked at, and may be
 * empty.
 */
bool geometry_find(const struct contents *contents, const char *instance, const struct id_set *ids,
                   const struct ftd_open_options *options, struct machine *machine,
                   struct ftd_error *error);
