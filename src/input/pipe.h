/*
 * Input that can be read only once: standard input, or a named pipe. Its first bytes tell what it
 * is, and then a container takes it as it arrives, or it is copied to scratch space.
 * The contents own the descriptor, and a failure sticks in them.
 */
#pragma once

#include "contents/contents.h"

/*
 * Opens a pipe, or standard input for a `path` of "-". If that is a whole regular file, it needs
 * no copy: then `file` is filled in, and this returns -1, as it does after a failure.
 */
int pipe_open(struct contents *contents, const char *path, struct raw_file *file);
/* Fills `buffer`, unless the input ends first. Empty after a failure. */
struct view pipe_receive(struct contents *contents, int fd, char *buffer, size_t size);
/* Copies the bytes that have been taken from it, and then the rest, to scratch space. */
void pipe_spool(struct contents *contents, int fd, struct view first_bytes, struct raw_file *file);
