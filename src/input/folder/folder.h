/*
 * A capture that is a folder, on disk or in an archive, in any of the layouts that people save.
 * All that is found goes into the contents.
 */
#pragma once

#include "contents/contents.h"

/* `path` is NULL if the options name the per-CPU files instead. */
bool folder_read(struct contents *contents, const char *path, struct ftd_error *error);
