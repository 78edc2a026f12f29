/*
 * Where one task's time went: parts that follow each other with no gap. While the task sleeps, the
 * parts are those of the task that then woke it, and of that one's waker in turn.
 *
 * A path watches the engine of spans, and gives each part as soon as it is known. It holds what
 * happened during one sleep. Its maker frees it after spans_finish() and path_finish().
 */
#pragma once

#include "analysis/spans.h"

struct task_path {
	struct spans *spans;
	int32_t pid;
	ftd_path_fn *visit;
	void *context;

	struct period period; /* the selection's */
	uint64_t reached;     /* the parts so far end here; 0 before the first */
	char comm[COMM_SIZE];
	bool is_asleep, has_stopped;
	LIST(struct path_step) steps;     /* of all tasks, since it fell asleep */
	struct map last_steps;            /* by pid */
	LIST(struct path_cursor) pending; /* the earliest last */
};

/* Set the first four members, and call it before the first record. */
bool path_watch(struct task_path *path, struct ftd_error *error);
/* `end` is the time of the trace's last record. */
bool path_finish(struct task_path *path, uint64_t end, struct ftd_error *error);
void path_free(struct task_path *path);
