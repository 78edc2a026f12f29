/*
 * A capture that perf recorded: a perf.data, or what `perf record -o -` writes. Its tracepoints'
 * samples hold the same records as ftrace's pages do. All that a reader needs goes into the
 * contents.
 */
#pragma once

#include "contents/contents.h"

bool perf_recognises(struct view first_bytes);
bool perf_read(struct contents *contents, const struct raw_file *file, struct ftd_error *error);

/* Whether it is in the form for pipes, which can be read as it arrives. */
bool perf_streams(struct view first_bytes);
/* Returns once the samples begin. `first_bytes` have been taken from `fd` already. */
bool perf_read_pipe(struct contents *contents, struct view first_bytes, int fd,
                    struct ftd_error *error);
