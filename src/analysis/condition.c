#include "analysis/condition.h"

const char *condition_name(enum condition condition)
{
	static const char *const names[] = { "unknown", "running",  "runnable",
		                             "blocked", "sleeping", "stopped" };

	return names[condition];
}

enum condition last_condition_of(const struct traced_task *task)
{
	static const enum condition conditions[] = {
		[FTD_SPAN_RUN] = CONDITION_RUNNING,        [FTD_SPAN_WAKEUP] = CONDITION_RUNNABLE,
		[FTD_SPAN_PREEMPTED] = CONDITION_RUNNABLE, [FTD_SPAN_BLOCKED] = CONDITION_BLOCKED,
		[FTD_SPAN_SLEEP] = CONDITION_SLEEPING,
	};

	if (!task->has_last_state)
		return CONDITION_UNKNOWN;
	if (task->last_state == FTD_SPAN_SLEEP && task->is_stopped)
		return CONDITION_STOPPED;
	return conditions[task->last_state];
}
