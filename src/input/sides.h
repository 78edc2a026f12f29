/*
 * Side files that lie in the tree as files of their own, plain or compressed: those beside a
 * capture's pages, and those that the options name. What is read lives in the contents, and a
 * failure sticks in them.
 */
#pragma once

#include "contents/contents.h"

/* The file `name` in `folder`, or `name`.gz and the like. NULL if there is none. */
const char *find_plain_or_compressed(struct contents *contents, const char *folder,
                                     const char *name);
/* If `path` is NULL or the file is of no use, as a pipe or a dead link is, `text` is left alone. */
void sides_read_text(struct contents *contents, const char *path, size_t limit, struct view *text);
/* Likewise into `sides`, which are the contents's or one buffer's. */
void sides_read(struct contents *contents, struct view *sides, enum side side, const char *path);
/* A copy of /sys/kernel/btf, or one file. */
void sides_read_btf(struct contents *contents, const char *path);
/* Comes before the container is read, since a crash dump is read with it. */
void sides_read_named_btf(struct contents *contents);
/* The others that the options name take the place of the container's own. */
void sides_read_named(struct contents *contents);
