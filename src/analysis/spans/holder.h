/* Who had the CPU while a task waited for it. The answer is a copy. */
#pragma once

#include "analysis/spans/model.h"

struct holder {
	uint32_t cpu;
	int32_t pid, priority;
	char comm[COMM_SIZE];
	uint64_t time;       /* for how much of the wait */
	bool is_passed_over; /* the CPU went idle and did not run the task, as when that is
	                        throttled */
	/* The sum of the runs that were looked at, the idle ones, and those of higher priority. */
	uint64_t seen, idle, higher;
};

/*
 * The task that ran longest from `wait`'s start to `end`, on that CPU. Until the CPU last went
 * idle, no task was in the way. Only its last PAST_RUNS runs are looked at. False if none is in the
 * wait.
 */
bool holder_of(const struct model *model, const struct ftd_span *wait, uint32_t cpu_number,
               uint64_t end, struct holder *holder);
