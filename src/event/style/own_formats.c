#include "event/style/own_formats.h"

#include <stdio.h>

#include "base/bounds.h"

#define TASK_PAIR                                                                                      \
	"REC->prev_pid, REC->prev_prio, \"RSDTtXZPI\"[REC->prev_state], REC->next_cpu, REC->next_pid," \
	" REC->next_prio, \"RSDTtXZPI\"[REC->next_state], ftd_task_name(REC->next_pid)"
#define ARGUMENTS(function, otherwise)                                                             \
	"__get_dynamic_array_len(args) >= 6 * sizeof(long) ? ftd_arguments(REC->" function         \
	", REC->args) : \"" otherwise "\""
#define BLK(part)                                                                                  \
	"ftd_blk_" part                                                                            \
	"(REC->action, REC->bytes, REC->sector, REC->device, REC->error, REC->pid, REC->data, REC->pdu_len)"
#define CPU_SHARE "(REC->runtime - REC->noise) * 10000000 / REC->runtime"

/* From trace_output.c. The first row of a name whose field the format has is the one. */
static const struct tracer_format {
	const char *name, *needs;
	const char *line, *bare;
} tracer_formats[] = {
	{ "function", "args",
	  "\"%s%s%s\\n\", ftd_symbol(REC->ip), " ARGUMENTS("ip", "") ", ftd_parent(REC->parent_ip)",
	  NULL },
	{ "function", "ip", "\"%s%s\\n\", ftd_symbol(REC->ip), ftd_parent(REC->parent_ip)", NULL },
	{ "func_repeats", "ip",
	  "\"%s%s (repeats: %u, last_ts:\", ftd_symbol(REC->ip), ftd_parent(REC->parent_ip), REC->count",
	  NULL },
	{ "funcgraph_entry", "args", NULL, "\"%ps%s\", REC->func, " ARGUMENTS("func", "()") },
	{ "funcgraph_entry", "func", NULL, "\"%ps()\", REC->func" },
	{ "fgraph_retaddr_entry", "args", NULL, "\"%ps%s\", REC->func, " ARGUMENTS("func", "()") },
	{ "fgraph_retaddr_entry", "func", NULL, "\"%ps()\", REC->func" },
	{ "funcgraph_exit", "func", NULL, "\"%ps\", REC->func" },
	{ "kernel_stack", "caller", "\"<stack trace>%s\\n\", ftd_kernel_stack(REC->caller)", NULL },
	{ "user_stack", "caller", "\"<user stack trace>%s\\n\", ftd_user_stack(REC->caller)",
	  NULL },
	{ "print", "ip", "\"%s: %s\", ftd_symbol(REC->ip), REC->buf", "\"%s\", REC->buf" },
	/* HongMeng's has no address. */
	{ "print", "buffer", "\"print: %s\", __get_str(buffer)", "\"%s\", __get_str(buffer)" },
	{ "bputs", "ip", "\"%s: %s\", ftd_symbol(REC->ip), ftd_puts(REC->str)",
	  "\"%s\", ftd_puts(REC->str)" },
	{ "bprint", "ip", "\"%s: %s\", ftd_symbol(REC->ip), ftd_printk(REC->fmt, REC->buf)",
	  "\"%s\", ftd_printk(REC->fmt, REC->buf)" },
	{ "raw_data", "id", "\"# %x buf:%s\\n\", REC->id, ftd_raw_bytes(REC->buf)", NULL },
	{ "hwlat", "count",
	  "\"#%-5u inner/outer(us): %4llu/%-5llu ts:%lld.%09ld count:%d%s\\n\", REC->seqnum, REC->duration,"
	  " REC->outer_duration, REC->tv_sec, REC->tv_nsec, REC->count,"
	  " ftd_nmi_totals(REC->nmi_count, REC->nmi_total_ts)",
	  NULL },
	{ "hwlat", "seqnum",
	  "\"#%-5u inner/outer(us): %4llu/%-5llu ts:%lld.%09ld%s\\n\", REC->seqnum, REC->duration,"
	  " REC->outer_duration, REC->tv_sec, REC->tv_nsec, ftd_nmi_totals(REC->nmi_count, REC->nmi_total_ts)",
	  NULL },
	{ "osnoise", "runtime",
	  "\"%llu %10llu %3llu.%05llu %7llu %6u %6u %6u %6u %6u\\n\", REC->runtime, REC->noise, " CPU_SHARE
	  " / 100000, " CPU_SHARE " % 100000, REC->max_sample, REC->hw_count, REC->nmi_count,"
	  " REC->irq_count, REC->softirq_count, REC->thread_count",
	  NULL },
	{ "timerlat", "context",
	  "\"#%-5u context %6s timer_latency %9llu ns\\n\", REC->seqnum, __print_symbolic(REC->context,"
	  " { 0, \"irq\" }, { 1, \"thread\" }, { 2, \"user-ret\" }), REC->timer_latency",
	  NULL },
	{ "blktrace", "pdu_len", "\"%s\\n\", " BLK("line"), NULL },
	{ "context_switch", "next_cpu", "\" %7d:%3d:%c ==> [%03d] %7d:%3d:%c %s\\n\", " TASK_PAIR,
	  NULL },
	{ "wakeup", "next_cpu", "\" %7d:%3d:%c   + [%03d] %7d:%3d:%c %s\\n\", " TASK_PAIR, NULL },
};

const char *own_field_format(const struct ftd_field *field)
{
	static const struct {
		const char *event, *field, *print_fmt;
	} rows[] = {
		{ "bprint", "buf", "\"%s\", ftd_printk(REC->fmt, REC->buf)" },
		{ "blktrace", "act", "\"%s\", " BLK("act") },
		{ "blktrace", "rwbs", "\"%s\", " BLK("rwbs") },
		{ "blktrace", "cgroup", "\"%s\", " BLK("cgroup") },
		{ "blktrace", "data", "\"%s\", " BLK("data") },
	};

	for (size_t i = 0; equal(field->event->system, "ftrace") && i < ARRAY_SIZE(rows); i++) {
		if (equal(field->event->name, rows[i].event) && equal(field->name, rows[i].field))
			return rows[i].print_fmt;
	}
	return NULL;
}

struct view flag_names(const struct ftd_event *event, const char *field)
{
	struct view text = event ? event_layout(event)->print_fmt : view_of("");
	char opening[64];

	snprintf(opening, sizeof(opening), "__print_flags(REC->%s, \"|\", ", field);
	const char *found =
		text.size ? memmem(text.data, text.size, opening, strlen(opening)) : NULL;
	size_t start = found ? (size_t)(found - text.data) + strlen(opening) : text.size;

	for (size_t i = start, depth = 0; i < text.size; i++) {
		if (text.data[i] == ')' && !depth)
			return (struct view){ text.data + start, i - start };
		depth += (size_t)(text.data[i] == '(') - (text.data[i] == ')');
	}
	return (struct view){ 0 };
}

static void find_tracer_format(const struct ftd_event *event, struct own_format *own)
{
	for (size_t i = 0; i < ARRAY_SIZE(tracer_formats); i++) {
		const struct tracer_format *row = &tracer_formats[i];

		if (equal(row->name, event->name) &&
		    layout_find(event_layout(event), view_of(row->needs))) {
			*own = (struct own_format){ row->line, row->bare,
				                    equal(row->name, "func_repeats") };
			return;
		}
	}
}

static bool finish_draft(struct fmt_draft *draft, struct arena *arena, struct own_format *own)
{
	if (!(draft_syscall(draft) || draft_synthetic(draft) || draft_probe(draft)) ||
	    draft->format.overflowed || draft->args.overflowed)
		return true;
	own->line =
		arena_printf(arena, "\"%.*s\\n\"%.*s", (int)text_size(&draft->format),
	                     draft->format.start, (int)text_size(&draft->args), draft->args.start);
	return own->line;
}

bool find_own_format(const struct ftd_event *event, struct arena *arena, struct own_format *own)
{
	struct fmt_draft draft = { .event = event, .layout = event_layout(event) };
	size_t room = 16 * event->format->text.size + MIN_PAGE_SIZE;

	*own = (struct own_format){ 0 };
	if (equal(event->system, "ftrace")) {
		find_tracer_format(event, own);
		return true;
	}
	if (event->class == EVENT_PLAIN && !may_be_probe(draft.layout))
		return true;
	bool ok = text_init(&draft.format, room) && text_init(&draft.args, room) &&
	          finish_draft(&draft, arena, own);

	text_free(&draft.format);
	text_free(&draft.args);
	return ok;
}
