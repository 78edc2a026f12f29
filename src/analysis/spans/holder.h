/* Who had the CPU while a task waited for it. The answer is a copy. */
#pragma once

#include "analysis/spans/model.h"

struct holder {
	uint32_t cpu;
	int32_t pid, priority;
	char comm[COMM_SIZE];
	uint64_t time; /* for how much of the wait */
};

/*
 * For a wait that is ending: the task that ran longest in it, on the CPU that it waited for
 * longest. Only that CPU's last PAST_RUNS runs are looked at. False if none of them is in the wait.
 */
bool holder_of(const struct model *model, const struct ftd_span *wait, struct holder *holder);
