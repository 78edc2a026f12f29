/*
 * Finds out what a path holds, by its content and never by its name, and has that container's
 * reader fill in the contents. Pipes, compression and archives are peeled off first, so a reader
 * sees only a plain file. A new container is one row of the table in containers.c.
 */
#pragma once

#include "contents/contents.h"

/* `contents` starts zeroed. On failure too, the caller calls contents_free. */
bool container_read(struct contents *contents, const char *path,
                    const struct ftd_open_options *options, struct ftd_error *error);
