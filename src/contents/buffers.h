/*
 * A kernel has a top-level buffer, instances, and a snapshot of each. A container's reader tells of
 * every buffer that it holds, learns here which ones the caller wants, and adds the CPUs of those,
 * each with `about.instance` set to its buffer's name. The contents own the buffers.
 */
#pragma once

#include "contents/contents.h"

#define MAX_BUFFERS 1024

/* `name` is "" for the top level, and is copied. The buffer moves at the next call. */
struct contents_buffer *contents_add_buffer(struct contents *contents, const char *name,
                                            bool is_snapshot, struct ftd_error *error);
/* NULL if there is none. It is never a snapshot. */
struct contents_buffer *contents_find_buffer(const struct contents *contents, struct view name);
/* The wanted buffer that a CPU belongs to; NULL if the container has told of none. */
const struct contents_buffer *contents_buffer_of(const struct contents *contents,
                                                 const struct contents_cpu *cpu);
/* The names that the options ask for, by index from 0; NULL after the last. */
const char *wanted_instance(const struct ftd_open_options *options, size_t index);
/* Whether each buffer has a side file of this kind to itself. */
bool side_is_per_buffer(enum side side);
