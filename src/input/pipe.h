/*
 * Input that can be read only once: standard input, or a named pipe. Its first bytes tell what it
 * is, and then a container takes it as it arrives, or it is copied to scratch space.
 * The contents own the descriptor and the first bytes.
 */
#pragma once

#include "contents/contents.h"

#define STANDARD_INPUT "standard input"

struct pipe_start {
	int fd;
	struct view first_bytes; /* which have been taken from it */
};

/*
 * Opens a pipe, or standard input for a `path` of "-". If that is a whole regular file, it needs
 * no copy: then `file` is filled in, and the pipe's descriptor is -1.
 */
bool pipe_open(struct contents *contents, const char *path, struct pipe_start *pipe,
               struct raw_file *file, struct ftd_error *error);
bool pipe_spool(struct contents *contents, const struct pipe_start *pipe, struct raw_file *file,
                struct ftd_error *error);
