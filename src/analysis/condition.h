/* The states of a task, as the answers name them. */
#pragma once

#include "analysis/spans/model.h"

/* The kinds of span that are such states. */
#define TASK_STATES (KIND(RUN) | KIND(WAKEUP) | KIND(PREEMPTED) | KIND(BLOCKED) | KIND(SLEEP))

enum condition {
	CONDITION_UNKNOWN,
	CONDITION_RUNNING,
	CONDITION_RUNNABLE,
	CONDITION_BLOCKED,
	CONDITION_SLEEPING,
	CONDITION_STOPPED,
};

/* The last that the task was seen in, even if that is now in doubt. */
enum condition last_condition_of(const struct traced_task *task);
/* As JSON has them. */
const char *condition_name(enum condition condition);

static inline bool is_active(enum condition condition)
{
	return condition && condition != CONDITION_SLEEPING;
}

static inline bool is_asleep(enum condition condition)
{
	return condition >= CONDITION_BLOCKED;
}
