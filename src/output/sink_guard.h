/*
 * Keeps output away from the capture. Its parts are the files that were read, and in its folder
 * those that another run might read: other instances, other formats and other side files.
 * The check holds nothing afterwards.
 */
#pragma once

#include "contents/contents.h"

/* Fails if `file`, which exists and is called `name`, is a part of the capture. */
bool sink_guard(const struct contents *contents, const struct stat *file, const char *name,
                struct ftd_error *error);
