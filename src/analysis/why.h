/*
 * What went wrong. This watches the engine of spans, and keeps a little about each task: its wait,
 * its last long ones, and what is usual where it waits. When a wait proves long, it follows that
 * from task to task, and makes a finding if the chain ends in something wrong.
 *
 * Its maker frees it before the engine. All that it hands out lasts until then.
 */
#pragma once

#include "analysis/why/finding.h"
#include "kernel/tasks.h"

struct why;

struct diagnosis {
	const struct finding *findings; /* that the selection has, the gravest first */
	size_t count;
	struct period period;           /* of the records */
	const char *panic;              /* its message; NULL if there was none */
	uint64_t panic_time;            /* 0 if unknown */
	const struct task_list *listed; /* by a dump or by `save` */
	/* What the records held. */
	uint64_t last_gap;      /* some are missing before this time; 0 if none is */
	bool has_guessed_calls; /* their names, since the architecture is not known */
	bool is_log_rough;      /* nothing ties the log's clock to the trace's */
};

/* Call it before the first record. Looking for leaks costs memory for each live allocation. */
struct why *why_new(struct spans *spans, bool finds_leaks, struct ftd_error *error);
/* Takes the variable, so that it serves as a cleanup function. It may hold NULL. */
void why_free(struct why **variable);

/*
 * Judges what is still open at `time`, which is where reading stopped. If it looks for leaks, this
 * finishes the engine. NULL on failure.
 */
const struct diagnosis *why_conclude(struct why *why, uint64_t time, struct ftd_error *error);
/* After that: the task's last wait or run, also by the list of tasks and the log. May be NULL. */
const struct wait *why_wait_of(const struct why *why, int32_t pid);
/* CONDITION_UNKNOWN for a task that has exited. */
enum condition listed_condition(const struct listed_task *listed);
