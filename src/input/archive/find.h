/*
 * Finds the capture among an unpacked archive's members, however deep it was packed. The path that
 * it gives lives in the contents.
 */
#pragma once

#include "contents/contents.h"

/*
 * Below `folder`: a folder with per-CPU files, or a file that `is_container` accepts; failing
 * those, another archive. NULL, with the error, if there is none or more than one.
 */
const char *archive_find_capture(struct contents *contents, const char *folder,
                                 bool (*is_container)(struct view first_bytes),
                                 struct ftd_error *error);
