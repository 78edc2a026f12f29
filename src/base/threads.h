/* Sharing a job among threads. */
#pragma once

#include <pthread.h>

#include "base/error.h"

bool threads_check(unsigned asked, struct ftd_error *error);

/*
 * How many threads a job gets, where each `share` of its `work` repays one more. `asked` is the
 * most, or 0 for one on each core that the process may run on.
 */
size_t threads_count(unsigned asked, uint64_t work, uint64_t share);

/* Starts it on another core than the caller's, if there is one. The caller joins it. */
bool thread_start(pthread_t *thread, void *(*work)(void *argument), void *argument);

/*
 * Calls `work` on each of `count` workers at once, and waits for all. The calling thread is the
 * first. A worker that gets no thread is not called, so workers must take their shares as they go.
 */
void threads_run(void *(*work)(void *worker), void *workers, size_t count, size_t worker_size);
