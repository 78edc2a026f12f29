/*
 * Where one task's time went: parts that follow each other with no gap. While the task sleeps, the
 * parts are those of the task that then woke it, and of that one's waker in turn.
 *
 * A path watches the engine of spans, and gives each part as soon as it is known. It holds what
 * happened during one sleep. Its maker frees it after spans_finish() and path_finish().
 */
#pragma once

#include "analysis/condition.h"

struct task_path {
	struct spans *spans;
	int32_t pid;
	struct period period;
	ftd_path_fn *visit;
	void *context;

	uint64_t reached; /* the parts so far end here; 0 before the first */
	char comm[COMM_SIZE];
	bool is_asleep, has_stopped, out_of_memory;
	LIST(struct path_step) steps; /* of all tasks, since it fell asleep */
	struct map last_steps;        /* by pid */
	LIST(struct path_cursor) pending;
	LIST(struct ftd_path_part) parts; /* of one sleep, the latest first */
};

/* Set the first five members, and call it before the first record. */
bool path_watch(struct task_path *path, struct ftd_error *error);
/* `end` is the time of the trace's last record. */
bool path_finish(struct task_path *path, uint64_t end, struct ftd_error *error);
void path_free(struct task_path *path);
