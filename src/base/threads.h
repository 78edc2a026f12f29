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

/* One thread of a parallel loop. */
struct loop_thread {
	struct parallel_loop *loop;
	void *state;            /* `state_size` bytes of its own, zero at first */
	size_t item;            /* the one in hand */
	uint64_t reported;      /* how much of that item's work has been reported */
	struct ftd_error error; /* a callback that fails sets it */
};

typedef bool loop_fn(struct loop_thread *thread);

/*
 * A loop over items, such as CPUs, that threads take in order. A failure stops the later items and
 * lets the earlier ones finish, so the error is the one that a single thread would have met.
 */
struct parallel_loop {
	size_t items, threads, state_size;
	void *shared;    /* for the callbacks */
	loop_fn *start;  /* sets up a thread's state; may be NULL */
	loop_fn *run;    /* does one item; the only callback that runs in parallel */
	loop_fn *gather; /* takes a thread's results, if no item failed; may be NULL */
	void (*free_state)(void *state); /* also after `start` has failed; may be NULL */

	ftd_progress_fn *progress; /* may be NULL */
	void *context;             /* for `progress` */
	uint64_t work;             /* of all items, in any unit */

	pthread_mutex_t lock; /* guards the rest, and whatever else `run` wants it to */
	size_t next, end;     /* the items that are left; a failure lowers `end` */
	uint64_t work_done;
	struct ftd_error error;
};

bool parallel_loop_run(struct parallel_loop *loop, struct ftd_error *error);

/* Says how much of the item's work is done by now. If false, `run` must return false. */
bool loop_report(struct loop_thread *thread, uint64_t done);
