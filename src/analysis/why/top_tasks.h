/* The few tasks that have most of something. The one with the least makes way for a new one. */
#pragma once

#include "base/util.h"

#define TOP_TASKS 4

struct top_tasks {
	struct task_amount {
		int32_t pid;
		uint64_t amount;
	} tasks[TOP_TASKS];
};

static inline void top_tasks_add(struct top_tasks *top_tasks, int32_t pid, uint64_t amount)
{
	struct task_amount *slot = top_tasks->tasks;

	for (struct task_amount *other = slot;
	     other < top_tasks->tasks + TOP_TASKS && slot->pid != pid; other++)
		slot = other->pid == pid || other->amount < slot->amount ? other : slot;
	*slot = (struct task_amount){ pid, (slot->pid == pid ? slot->amount : 0) + amount };
}

/* Of all of them, if `pid` is 0. */
static inline uint64_t top_tasks_amount(const struct top_tasks *top_tasks, int32_t pid)
{
	uint64_t amount = 0;

	for (size_t i = 0; i < TOP_TASKS; i++)
		amount += !pid || top_tasks->tasks[i].pid == pid ? top_tasks->tasks[i].amount : 0;
	return amount;
}

static inline struct task_amount top_tasks_first(const struct top_tasks *top_tasks)
{
	struct task_amount top = { 0 };

	for (size_t i = 0; i < TOP_TASKS; i++)
		top = top_tasks->tasks[i].amount > top.amount ? top_tasks->tasks[i] : top;
	return top;
}
