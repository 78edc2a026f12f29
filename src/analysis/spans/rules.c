#include "analysis/spans/rules.h"

#include "analysis/spans/kinds.h"
#include "base/lines.h"
#include "kernel/quirks.h"
#include "text/marker.h"

#define BEGINS(name) FTD_SPAN_##name, KIND(name), 0
#define ENDS(name) FTD_SPAN_##name, 0, KIND(name)
#define SWITCHES                                                                                   \
	FTD_SPAN_RUN, KIND(RUN) | KIND(PREEMPTED) | KIND(BLOCKED) | KIND(SLEEP),                   \
		KIND(RUN) | KIND(PREEMPTED) | KIND(WAKEUP)
#define WAKES FTD_SPAN_WAKEUP, KIND(WAKEUP), KIND(BLOCKED) | KIND(SLEEP)
#define INFORMS FTD_SPAN_RUN, 0, 0

#define WAKE_FIELDS "pid ?target_cpu ?$comm ?prio ?success"
#define BLOCK_FIELDS "dev sector nr_sector $rwbs"

/*
 * A name may have one '*'. Fields are in the order of their places: '$' marks a string, '?' one
 * that may be missing, and '-' a place that is not used. The rest are integers.
 */
static const struct rule {
	const char *system, *name;
	enum action action;
	enum ftd_span_kind kind;
	uint32_t begins, ends;
	const char *fields;
} rules[] = {
	{ "sched", "sched_switch", ACT_SWITCH, SWITCHES,
	  "prev_pid $prev_comm ?prev_prio prev_state next_pid $next_comm ?next_prio" },
	{ "sched", "sched_waking", ACT_WAKING, WAKES, WAKE_FIELDS },
	{ "sched", "sched_wakeup", ACT_WAKEUP, WAKES, WAKE_FIELDS },
	{ "sched", "sched_wakeup_new", ACT_FIRST_WAKEUP, BEGINS(WAKEUP), WAKE_FIELDS },
	{ "sched", "sched_migrate_task", ACT_MIGRATE, INFORMS, "pid dest_cpu" },
	{ "sched", "sched_process_fork", ACT_FORK, INFORMS, "child_pid" },
	{ "task", "task_newtask", ACT_FORK, INFORMS, "pid" },
	{ "sched", "sched_process_exit", ACT_EXIT, INFORMS, "" },

	{ "syscalls", "sys_enter_*", ACT_ENTER_SYSCALL, BEGINS(SYSCALL), "- ?__syscall_nr" },
	{ "syscalls", "sys_exit_*", ACT_LEAVE_SYSCALL, ENDS(SYSCALL), "ret ?__syscall_nr" },
	{ "raw_syscalls", "sys_enter", ACT_ENTER_SYSCALL, BEGINS(SYSCALL), "- - id" },
	{ "raw_syscalls", "sys_exit", ACT_LEAVE_SYSCALL, ENDS(SYSCALL), "ret - id" },

	{ "irq", "irq_handler_entry", ACT_ENTER_HANDLER, BEGINS(IRQ), "irq - $name" },
	{ "irq", "irq_handler_exit", ACT_LEAVE_HANDLER, ENDS(IRQ), "irq" },
	{ "irq_vectors", "*_entry", ACT_ENTER_HANDLER, BEGINS(VECTOR), "vector" },
	{ "irq_vectors", "*_exit", ACT_LEAVE_HANDLER, ENDS(VECTOR), "vector" },
	{ "ipi", "*_entry", ACT_ENTER_HANDLER, BEGINS(VECTOR), "reason - reason" },
	{ "ipi", "*_exit", ACT_LEAVE_HANDLER, ENDS(VECTOR), "reason - reason" },
	{ "irq", "softirq_entry", ACT_ENTER_HANDLER, BEGINS(SOFTIRQ), "vec - vec" },
	{ "irq", "softirq_exit", ACT_LEAVE_HANDLER, ENDS(SOFTIRQ), "vec - vec" },
	{ "timer", "timer_expire_entry", ACT_ENTER_HANDLER, BEGINS(TIMER), "timer function" },
	{ "timer", "timer_expire_exit", ACT_LEAVE_HANDLER, ENDS(TIMER), "timer" },
	{ "timer", "hrtimer_expire_entry", ACT_ENTER_HANDLER, BEGINS(TIMER), "hrtimer function" },
	{ "timer", "hrtimer_expire_exit", ACT_LEAVE_HANDLER, ENDS(TIMER), "hrtimer" },
	{ "workqueue", "workqueue_execute_start", ACT_ENTER_HANDLER, BEGINS(WORK),
	  "work function" },
	{ "workqueue", "workqueue_execute_end", ACT_LEAVE_HANDLER, ENDS(WORK), "work ?function" },

	{ "ftrace", "funcgraph_entry", ACT_CALL, BEGINS(CALL), "func depth" },
	{ "ftrace", "fgraph_retaddr_entry", ACT_CALL, BEGINS(CALL), "func depth" },
	{ "ftrace", "funcgraph_exit", ACT_RETURN, ENDS(CALL), "func depth calltime rettime" },

	{ "block", "block_rq_issue", ACT_ISSUE, BEGINS(BLOCK), BLOCK_FIELDS },
	{ "block", "block_rq_requeue", ACT_REQUEUE, FTD_SPAN_BLOCK, 0, 0, BLOCK_FIELDS },
	{ "block", "block_rq_complete", ACT_COMPLETE, ENDS(BLOCK), BLOCK_FIELDS " ?error" },
};

/* `stem` gets what the pattern's star stands for. */
static bool name_matches(const char *pattern, const char *name, struct view *stem)
{
	const char *star = strchr(pattern, '*');

	*stem = view_of(name);
	if (!star)
		return equal(pattern, name);
	size_t before = (size_t)(star - pattern);

	if (strncmp(pattern, name, before) != 0 || !ends_with(name + before, star + 1))
		return false;
	*stem = (struct view){ name + before, stem->size - before - strlen(star + 1) };
	return true;
}

static bool bind_fields(struct bound_rule *bound, struct view list, const struct ftd_event *event)
{
	struct view name;

	for (size_t i = 0; take_until(&list, ' ', &name); i++) {
		bool optional = take_prefix(&name, "?") || view_is(name, "-");
		enum ftd_field_kind kind =
			take_prefix(&name, "$") ? FTD_FIELD_STRING : FTD_FIELD_INTEGER;
		const struct ftd_field *field = layout_find(event_layout(event), name);

		if (field && field->kind == kind)
			bound->fields[i] = field;
		else if (!optional)
			return false;
	}
	return true;
}

/* Older kernels give a task's own state, whose high bits are known by the letters that print them.
 */
static struct state_bits state_bits_of(const struct ftd_event *event)
{
	if (kernel_has(&event->catalog->facts->machine, QUIRK_REPORTED_TASK_STATES))
		return (struct state_bits){ .not_runnable = 0xff, .dead = 0x30 };
	return (struct state_bits){
		.not_runnable = event_mentions(event, "\"P\"") ? 0x3ff : 0x1ff,
		.dead = 0x70,
		.no_load = event_mentions(event, "\"N\"") ? 0x400 : 0,
	};
}

/* A marker is read from its text. The fields only show whether another instance has it too. */
static void bind_marker(struct bound_rule *bound, const struct layout *layout)
{
	size_t count = 0;

	bound->action = ACT_MARKER;
	bound->kind = FTD_SPAN_MARKER;
	for (size_t i = layout->common_count; i < layout->count && count < RULE_FIELDS; i++) {
		const struct ftd_field *field = &layout->fields[i];

		if (field->kind == FTD_FIELD_INTEGER || field->kind == FTD_FIELD_STRING)
			bound->fields[count++] = field;
	}
}

void rule_bind(struct bound_rule *bound, const struct ftd_event *event)
{
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		*bound = (struct bound_rule){ .is_bound = true,
			                      .action = rule->action,
			                      .kind = rule->kind,
			                      .begins = rule->begins,
			                      .ends = rule->ends };
		if (!equal(rule->system, event->system) ||
		    !name_matches(rule->name, event->name, &bound->stem) ||
		    !bind_fields(bound, view_of(rule->fields), event))
			continue;
		if (rule->action == ACT_SWITCH)
			bound->state_bits = state_bits_of(event);
		return;
	}
	*bound = (struct bound_rule){ .is_bound = true };
	if (event_may_be_marker(event))
		bind_marker(bound, event_layout(event));
}
