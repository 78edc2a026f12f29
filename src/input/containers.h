/* Tells what kind of container a path names, and has that kind's reader fill in the contents. */
#pragma once

#include "contents/contents.h"

/* `contents` starts zeroed. On failure too, the caller calls contents_free. */
bool container_read(struct contents *contents, const char *path,
                    const struct ftd_open_options *options, struct ftd_error *error);
