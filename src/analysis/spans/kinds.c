#include "analysis/spans/kinds.h"

#define SCHEDULER "sched:sched_switch and sched:sched_waking"

const struct span_kind span_kinds[] = {
	{ FTD_SPAN_RUN, .is_task_state = true },
	{ FTD_SPAN_WAKEUP, "wakeup", "wake-ups", "task", "tasks", SCHEDULER,
	  .is_task_state = true },
	{ FTD_SPAN_PREEMPTED, "runnable", "waits for a CPU", "task", "tasks", SCHEDULER,
	  .includes = KIND(WAKEUP), .is_task_state = true },
	{ FTD_SPAN_BLOCKED, "blocked", "blocked sleeps", "task", "tasks", SCHEDULER,
	  .is_task_state = true },
	{ FTD_SPAN_SLEEP, .is_task_state = true },
	{ FTD_SPAN_SYSCALL, "syscall", "system calls", "call", "calls",
	  "raw_syscalls:sys_enter and raw_syscalls:sys_exit, or syscalls:*", .has_id = true,
	  .has_result = true },
	{ FTD_SPAN_IRQ, "irq", "interrupts", "handler", "handlers",
	  "irq:irq_handler_entry and irq:irq_handler_exit", .has_id = true },
	{ FTD_SPAN_VECTOR, "vector", "CPU interrupts", "vector", "vectors",
	  "irq_vectors:*, or ipi:ipi_entry and ipi:ipi_exit", .has_id = true },
	{ FTD_SPAN_SOFTIRQ, "softirq", "softirqs", "handler", "handlers",
	  "irq:softirq_entry and irq:softirq_exit", .has_id = true },
	{ FTD_SPAN_WORK, "work", "work items", "function", "functions",
	  "workqueue:workqueue_execute_start and workqueue:workqueue_execute_end", .has_id = true },
	{ FTD_SPAN_TIMER, "timer", "timer functions", "function", "functions",
	  "timer:timer_expire_entry and timer:timer_expire_exit, or the same for hrtimer",
	  .has_id = true },
	{ FTD_SPAN_BLOCK, "block", "block requests", "device", "devices",
	  "block:block_rq_issue and block:block_rq_complete", .has_id = true, .has_result = true },
	{ FTD_SPAN_MARKER, "marker", "markers", "name", "names",
	  "markers, and write B|PID|NAME and E to trace_marker", .has_id = false },
	{ FTD_SPAN_CALL, .has_id = true },
	{ FTD_SPAN_CUSTOM, "custom", "spans", "key", "keys", .events = NULL },
};
const size_t span_kind_count = ARRAY_SIZE(span_kinds);

_Static_assert(ARRAY_SIZE(span_kinds) <= MAX_SPAN_KINDS, "a set of kinds has too few bits");

const struct span_kind *span_kind_of(enum ftd_span_kind id)
{
	const struct span_kind *kind = span_kinds;

	while (kind->id != id)
		kind++;
	return kind;
}

uint32_t span_kinds_all(void)
{
	uint32_t all = 0;

	for (size_t i = 0; i < span_kind_count; i++)
		all |= FTD_SPAN_BIT(span_kinds[i].id);
	return all;
}
