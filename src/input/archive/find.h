/* Finds the capture among an unpacked archive's members, however deep it was packed. */
#pragma once

#include "contents/contents.h"

/*
 * The path of the capture that lies nearest the top: a folder with per-CPU files, else a file that
 * `is_container` accepts, else another archive. It fails if there is none, or more than one.
 */
const char *archive_find_capture(struct contents *contents, const char *archive,
                                 bool (*is_container)(struct span first_bytes),
                                 struct ftd_error *error);
