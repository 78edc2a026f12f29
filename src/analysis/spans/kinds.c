#include "analysis/spans/kinds.h"

/* A row leaves out the members that it does not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* clang-format off */
#define RULES(...) (const struct span_rule[]){ __VA_ARGS__, { NULL } }
#define INTEGER(name) { name, FTD_FIELD_INTEGER, false }
#define STRING(name) { name, FTD_FIELD_STRING, false }
#define OPTIONAL(name) { name, FTD_FIELD_INTEGER, true }
#define OPTIONAL_STRING(name) { name, FTD_FIELD_STRING, true }

#define SCHEDULER "sched:sched_switch and sched:sched_waking"
#define WAKE_FIELDS { [TASK_PID] = INTEGER("pid"), [TASK_CPU] = OPTIONAL("target_cpu"), \
	[TASK_COMM] = OPTIONAL_STRING("comm"), [TASK_PRIO] = OPTIONAL("prio"), \
	[TASK_WAS_WOKEN] = OPTIONAL("success") }
#define KEY(name) [HANDLER_KEY] = INTEGER(name)
#define NAMING_KEY(name) KEY(name), [HANDLER_NAME] = INTEGER(name)
#define FUNCTION [HANDLER_FUNCTION] = INTEGER("function")
#define CALL_FIELDS [CALL_FUNCTION] = INTEGER("func"), [CALL_DEPTH] = INTEGER("depth")
#define BLOCK_FIELDS { [BLOCK_DEVICE] = INTEGER("dev"), [BLOCK_SECTOR] = INTEGER("sector"), \
	[BLOCK_SECTORS] = INTEGER("nr_sector"), [BLOCK_FLAGS] = STRING("rwbs"), \
	[BLOCK_ERROR] = OPTIONAL("error") }

const struct span_kind span_kinds[] = {
	/* A switch also begins and ends the next four. */
	{ FTD_SPAN_RUN, .is_task_state = true, .rules = RULES(
		{ "sched:sched_switch", ACT_SWITCH, {
			[SWITCH_PREV_PID] = INTEGER("prev_pid"), [SWITCH_PID] = INTEGER("next_pid"),
			[SWITCH_PREV_COMM] = STRING("prev_comm"), [SWITCH_COMM] = STRING("next_comm"),
			[SWITCH_PREV_PRIO] = OPTIONAL("prev_prio"), [SWITCH_PRIO] = OPTIONAL("next_prio"),
			[SWITCH_STATE] = INTEGER("prev_state") } },
		{ "sched:sched_migrate_task", ACT_MIGRATE,
		  { [TASK_PID] = INTEGER("pid"), [TASK_CPU] = INTEGER("dest_cpu") } },
		{ "sched:sched_process_fork", ACT_FORK, { [TASK_PID] = INTEGER("child_pid") } },
		{ "task:task_newtask", ACT_FORK, { [TASK_PID] = INTEGER("pid") } },
		{ "sched:sched_process_exec", ACT_EXEC,
		  { [TASK_PID] = INTEGER("old_pid"), [TASK_COMM] = STRING("filename") } },
		{ "task:task_rename", ACT_DESCRIBE,
		  { [TASK_PID] = INTEGER("pid"), [TASK_COMM] = STRING("newcomm") } },
		{ "sched:sched_pi_setprio", ACT_DESCRIBE,
		  { [TASK_PID] = INTEGER("pid"), [TASK_PRIO] = INTEGER("newprio") } },
		{ "sched:sched_process_exit", ACT_EXIT }) },

	{ FTD_SPAN_WAKEUP, "wakeup", "wake-ups", "task", "tasks", SCHEDULER, RULES(
		{ "sched:sched_waking", ACT_WAKING, WAKE_FIELDS },
		{ "sched:sched_wakeup", ACT_WAKEUP, WAKE_FIELDS },
		{ "sched:sched_wakeup_new", ACT_FIRST_WAKEUP, WAKE_FIELDS }),
	  .is_task_state = true },

	{ FTD_SPAN_PREEMPTED, "runnable", "waits for a CPU", "task", "tasks", SCHEDULER,
	  .includes = KIND(WAKEUP), .is_task_state = true },

	{ FTD_SPAN_BLOCKED, "blocked", "blocked sleeps", "task", "tasks", SCHEDULER,
	  .is_task_state = true },

	{ FTD_SPAN_SLEEP, .is_task_state = true },

	{ FTD_SPAN_SYSCALL, "syscall", "system calls", "call", "calls",
	  "raw_syscalls:sys_enter and raw_syscalls:sys_exit, or syscalls:*", RULES(
		{ "syscalls:sys_enter_*", ACT_ENTER_SYSCALL,
		  { [SYSCALL_NUMBER] = OPTIONAL("__syscall_nr") } },
		{ "syscalls:sys_exit_*", ACT_LEAVE_SYSCALL,
		  { [SYSCALL_NUMBER] = OPTIONAL("__syscall_nr"), [SYSCALL_RESULT] = INTEGER("ret") } },
		{ "raw_syscalls:sys_enter", ACT_ENTER_SYSCALL,
		  { [SYSCALL_RAW_NUMBER] = INTEGER("id") } },
		{ "raw_syscalls:sys_exit", ACT_LEAVE_SYSCALL,
		  { [SYSCALL_RAW_NUMBER] = INTEGER("id"), [SYSCALL_RESULT] = INTEGER("ret") } }),
	  .has_id = true, .has_result = true },

	{ FTD_SPAN_IRQ, "irq", "interrupts", "handler", "handlers",
	  "irq:irq_handler_entry and irq:irq_handler_exit", RULES(
		{ "irq:irq_handler_entry", ACT_ENTER_HANDLER,
		  { KEY("irq"), [HANDLER_NAME] = STRING("name") } },
		{ "irq:irq_handler_exit", ACT_LEAVE_HANDLER, { KEY("irq") } }),
	  .has_id = true },

	{ FTD_SPAN_VECTOR, "vector", "CPU interrupts", "vector", "vectors",
	  "irq_vectors:*, or ipi:ipi_entry and ipi:ipi_exit", RULES(
		{ "irq_vectors:*_entry", ACT_ENTER_HANDLER, { KEY("vector") } },
		{ "irq_vectors:*_exit", ACT_LEAVE_HANDLER, { KEY("vector") } },
		{ "ipi:*_entry", ACT_ENTER_HANDLER, { NAMING_KEY("reason") } },
		{ "ipi:*_exit", ACT_LEAVE_HANDLER, { NAMING_KEY("reason") } }),
	  .has_id = true },

	{ FTD_SPAN_SOFTIRQ, "softirq", "softirqs", "handler", "handlers",
	  "irq:softirq_entry and irq:softirq_exit", RULES(
		{ "irq:softirq_entry", ACT_ENTER_HANDLER, { NAMING_KEY("vec") } },
		{ "irq:softirq_exit", ACT_LEAVE_HANDLER, { NAMING_KEY("vec") } }),
	  .has_id = true },

	{ FTD_SPAN_WORK, "work", "work items", "function", "functions",
	  "workqueue:workqueue_execute_start and workqueue:workqueue_execute_end", RULES(
		{ "workqueue:workqueue_execute_start", ACT_ENTER_HANDLER, { KEY("work"), FUNCTION } },
		{ "workqueue:workqueue_execute_end", ACT_LEAVE_HANDLER,
		  { KEY("work"), [HANDLER_FUNCTION] = OPTIONAL("function") } }),
	  .has_id = true },

	{ FTD_SPAN_TIMER, "timer", "timer functions", "function", "functions",
	  "timer:timer_expire_entry and timer:timer_expire_exit, or the same for hrtimer", RULES(
		{ "timer:timer_expire_entry", ACT_ENTER_HANDLER, { KEY("timer"), FUNCTION } },
		{ "timer:timer_expire_exit", ACT_LEAVE_HANDLER, { KEY("timer") } },
		{ "timer:hrtimer_expire_entry", ACT_ENTER_HANDLER, { KEY("hrtimer"), FUNCTION } },
		{ "timer:hrtimer_expire_exit", ACT_LEAVE_HANDLER, { KEY("hrtimer") } }),
	  .has_id = true },

	{ FTD_SPAN_BLOCK, "block", "block requests", "device", "devices",
	  "block:block_rq_issue and block:block_rq_complete", RULES(
		{ "block:block_rq_issue", ACT_ISSUE, BLOCK_FIELDS },
		{ "block:block_rq_requeue", ACT_REQUEUE, BLOCK_FIELDS },
		{ "block:block_rq_complete", ACT_COMPLETE, BLOCK_FIELDS }),
	  .has_id = true, .has_result = true, .reuse = REUSE_OVERLAPS },

	/* bind.c gives ACT_MARKER to each event that can hold one. */
	{ FTD_SPAN_MARKER, "marker", "markers", "name", "names",
	  "markers, and write B|PID|NAME and E to trace_marker" },

	{ FTD_SPAN_CALL, .has_id = true, .rules = RULES(
		{ "ftrace:funcgraph_entry", ACT_CALL, { CALL_FIELDS } },
		{ "ftrace:fgraph_retaddr_entry", ACT_CALL, { CALL_FIELDS } },
		{ "ftrace:funcgraph_exit", ACT_RETURN, { CALL_FIELDS,
			[CALL_CALLTIME] = INTEGER("calltime"), [CALL_RETTIME] = INTEGER("rettime") } }) },

	{ FTD_SPAN_CUSTOM, "custom", "spans", "key", "keys", .is_named_by_key = true },
};
/* clang-format on */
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
