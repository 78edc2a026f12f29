/*
 * Which events have a message of their own in Perfetto's FtraceEvent, and which of a format's
 * fields fills each of its members. Fields are found by name, so that any kernel's layout fits.
 */
#include "output/perfetto/packets.h"

struct row {
	const char *system, *name;
	uint32_t number;
	/* In the order of the message's numbers, from 1. */
	struct column {
		const char *name;
		enum member_type type;
		enum meaning meaning;
		bool is_optional; /* some kernels lack it; any other that is missing makes it
		                     generic */
		const char *stand_in;
	} columns[MAX_MEMBERS];
};

/* clang-format off */
#define NUMBER(field) { .name = (field) }
#define STRING(field) { .name = (field), .type = MEMBER_STRING }
#define SYMBOL(field) { .name = (field), .type = MEMBER_SYMBOL, .meaning = MEANS_SYMBOL }
#define MAYBE(field) { .name = (field), .is_optional = true }
#define NAMED(field) { .name = (field), .meaning = MEANS_PID }
#define TEXT(field, means) { .name = (field), .type = MEMBER_STRING, .meaning = (means) }
#define STATE(field) { .name = (field), .type = MEMBER_OLD_STATE }
#define WAKEUP(pid) \
	{ TEXT("comm", MEANS_NAME), pid, NUMBER("prio"), MAYBE("success"), MAYBE("target_cpu") }
#define CLOCK { STRING("name"), NUMBER("state"), NUMBER("cpu_id") }
#define CALL { NUMBER("depth"), SYMBOL("func") }

/*
 * The events that Perfetto draws, and the frequent ones that a message of their own keeps small.
 * task_newtask is not among them: Perfetto would show its task as runnable before the kernel has
 * woken it. What it says of groups goes into the process tree instead.
 */
static const struct row rows[] = {
	{ "sched", "sched_switch", 4,
	  { TEXT("prev_comm", MEANS_OWN_NAME), NUMBER("prev_pid"), NUMBER("prev_prio"),
	    STATE("prev_state"), TEXT("next_comm", MEANS_NAME), NAMED("next_pid"), NUMBER("next_prio") } },
	{ "sched", "sched_wakeup", 17, WAKEUP(NUMBER("pid")) },
	{ "sched", "sched_waking", 20, WAKEUP(NAMED("pid")) },
	{ "sched", "sched_wakeup_new", 114, WAKEUP(NUMBER("pid")) },
	{ "sched", "sched_blocked_reason", 18, { NUMBER("pid"), SYMBOL("caller"), NUMBER("io_wait") } },
	{ "sched", "sched_migrate_task", 491,
	  { STRING("comm"), NUMBER("pid"), NUMBER("prio"), NUMBER("orig_cpu"), NUMBER("dest_cpu") } },
	{ "sched", "sched_process_exec", 237, { STRING("filename"), NUMBER("pid"), NUMBER("old_pid") } },
	{ "sched", "sched_process_fork", 239,
	  { STRING("parent_comm"), NUMBER("parent_pid"), STRING("child_comm"), NUMBER("child_pid") } },
	{ "sched", "sched_process_free", 240, { STRING("comm"), NUMBER("pid"), NUMBER("prio") } },
	{ "task", "task_rename", 236,
	  { { .name = "pid", .meaning = MEANS_PID, .stand_in = "common_pid" }, STRING("oldcomm"),
	    TEXT("newcomm", MEANS_NAME), MAYBE("oom_score_adj") } },
	{ "oom", "oom_score_adj_update", 326,
	  { STRING("comm"), NUMBER("oom_score_adj"), NUMBER("pid") } },
	{ "kmem", "rss_stat", 313, { NUMBER("member"), NUMBER("size"), MAYBE("curr"), MAYBE("mm_id") } },
	{ "vmscan", "mm_vmscan_direct_reclaim_begin", 46,
	  { NUMBER("order"), MAYBE("may_writepage"), NUMBER("gfp_flags") } },
	{ "vmscan", "mm_vmscan_direct_reclaim_end", 47, { NUMBER("nr_reclaimed") } },

	{ "irq", "irq_handler_entry", 36, { NUMBER("irq"), STRING("name") } },
	{ "irq", "irq_handler_exit", 37, { NUMBER("irq"), NUMBER("ret") } },
	{ "irq", "softirq_entry", 24, { NUMBER("vec") } },
	{ "irq", "softirq_exit", 25, { NUMBER("vec") } },
	{ "irq", "softirq_raise", 26, { NUMBER("vec") } },
	{ "ipi", "ipi_entry", 21, { STRING("reason") } },
	{ "ipi", "ipi_exit", 22, { STRING("reason") } },

	{ "workqueue", "workqueue_execute_start", 58, { NUMBER("work"), SYMBOL("function") } },
	{ "workqueue", "workqueue_execute_end", 57, { NUMBER("work"), MAYBE("function") } },

	{ "power", "cpu_frequency", 11, { NUMBER("state"), NUMBER("cpu_id") } },
	{ "power", "cpu_frequency_limits", 12,
	  { NUMBER("min_freq"), NUMBER("max_freq"), NUMBER("cpu_id") } },
	{ "power", "cpu_idle", 13, { NUMBER("state"), NUMBER("cpu_id") } },
	{ "power", "clock_enable", 14, CLOCK },
	{ "power", "clock_disable", 15, CLOCK },
	{ "power", "clock_set_rate", 16, CLOCK },
	{ "power", "suspend_resume", 113, { STRING("action"), NUMBER("val"), NUMBER("start") } },
	{ "power", "wakeup_source_activate", 404, { STRING("name"), NUMBER("state") } },
	{ "power", "wakeup_source_deactivate", 405, { STRING("name"), NUMBER("state") } },
	{ "thermal", "thermal_temperature", 341,
	  { NUMBER("id"), NUMBER("temp"), NUMBER("temp_prev"), STRING("thermal_zone") } },
	{ "thermal", "cdev_update", 342, { NUMBER("target"), STRING("type") } },

	{ "binder", "binder_transaction", 50,
	  { NUMBER("debug_id"), NUMBER("target_node"), NUMBER("to_proc"), NUMBER("to_thread"),
	    NUMBER("reply"), NUMBER("code"), NUMBER("flags") } },
	{ "binder", "binder_transaction_received", 51, { NUMBER("debug_id") } },

	{ "raw_syscalls", "sys_enter", 329,
	  { NUMBER("id"), { .name = "args", .type = MEMBER_NUMBERS } } },
	{ "raw_syscalls", "sys_exit", 330, { NUMBER("id"), NUMBER("ret") } },
	{ "ftrace", "funcgraph_entry", 437, CALL },
	{ "ftrace", "fgraph_retaddr_entry", 437, CALL },
	{ "ftrace", "funcgraph_exit", 438,
	  { MAYBE("calltime"), NUMBER("depth"), SYMBOL("func"), MAYBE("overrun"), MAYBE("rettime") } },
};
/* clang-format on */

static bool fits(const struct ftd_field *field, const struct column *column)
{
	const struct field_style *style = field ? field_style(field) : NULL;

	if (!style)
		return false;
	if (column->type == MEMBER_STRING)
		return style->role == ROLE_STRING ||
		       (style->role == ROLE_NAMED && !column->meaning);
	return field->kind ==
	       (column->type == MEMBER_NUMBERS ? FTD_FIELD_ARRAY : FTD_FIELD_INTEGER);
}

static bool bind_fields(const struct row *row, const struct ftd_event *event,
                        struct message *message)
{
	const struct layout *layout = event_layout(event);
	bool has_old_states =
		!kernel_has(&event->catalog->facts->machine, QUIRK_REPORTED_TASK_STATES);

	*message = (struct message){ .number = row->number, .is_bound = true };
	for (uint32_t i = 0; i < MAX_MEMBERS && row->columns[i].name; i++) {
		const struct column *column = &row->columns[i];
		const struct ftd_field *field = layout_find(layout, view_of(column->name));
		bool is_plain = column->type == MEMBER_OLD_STATE && !has_old_states;

		if (!field && column->stand_in)
			field = layout_find(layout, view_of(column->stand_in));
		if (fits(field, column)) {
			message->members[message->count++] =
				(struct member){ field, i + 1,
				                 is_plain ? MEMBER_NUMBER : column->type };
			message->fields[column->meaning] = field;
		} else if (!column->is_optional) {
			return false;
		}
	}
	return true;
}

void message_bind(struct message *message, const struct ftd_event *event)
{
	FOR_EACH_ROW(row, rows) {
		if (equal(row->name, event->name) && equal(row->system, event->system) &&
		    bind_fields(row, event, message))
			return;
	}
	*message =
		(struct message){ .is_bound = true, .may_be_marker = event_may_be_marker(event) };
}
