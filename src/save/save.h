/*
 * Moves a live kernel's buffers into a new folder, with all that decoding needs. It needs only
 * libc, and keeps nothing after it returns.
 */
#pragma once

#include "base/error.h"

/* The two structs are of this version's size. The summary is filled in after a failure too. */
bool save_run(const char *path, const struct ftd_save_options *options,
              struct ftd_save_summary *summary, struct ftd_error *error);
