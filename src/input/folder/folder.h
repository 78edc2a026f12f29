/* A capture that is a folder, in any of the layouts that people save. */
#pragma once

#include "contents/contents.h"

bool folder_read(struct contents *contents, const char *path,
                 const struct ftd_open_options *options, struct ftd_error *error);
