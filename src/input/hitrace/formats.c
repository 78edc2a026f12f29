/*
 * hitrace joins the format files into one text, and leaves out which system each is from. These are
 * taken apart again, and HongMeng's scheduler events get the field names that Linux gives them.
 */
#include "input/hitrace/hitrace.h"

#include "base/lines.h"

#define NAME_LINE "\nname: "

/* An event's system is the first word of its name, but for these. The first match counts. */
static const struct {
	const char *system, *patterns;
} systems[] = {
	{ "ftrace", "print* bprint* bputs* function* funcgraph_* kernel_stack* user_stack*" },
	{ "syscalls", "sys_enter_* sys_exit_*" },
	{ "raw_syscalls", "sys_*" },
	{ "irq", "softirq_* tasklet_*" },
	{ "preemptirq", "irq_disable* irq_enable* preempt_*" },
	{ "power", "cpu_* clock_* suspend_resume* wakeup_source_* device_pm_*" },
	{ "timer", "hrtimer_* itimer_* tick_stop*" },
	{ "dma_fence", "dma_fence_*" },
	{ "filemap", "mm_filemap_* file_check_and_advance_wb_err*" },
	{ "vmscan", "mm_vmscan_* mm_shrink_slab_*" },
	{ "compaction", "mm_compaction_*" },
	{ "skb", "kfree_skb* consume_skb*" },
	{ "kmem", "mm_page_* kmalloc* kfree* rss_stat*" },
	{ "net", "netif_*" },
	{ "thermal_power_allocator", "thermal_power_allocator*" },
	{ "thermal", "cdev_update*" },
	{ "ufs", "ufshcd_*" },
};

/* HongMeng prints these under Linux's names. The states are from hitrace's converter. */
static const struct {
	const char *event, *word, *replacement;
} renamings[] = {
	{ "sched_switch", "pname", "prev_comm" },
	{ "sched_switch", "prev_tid", "prev_pid" },
	{ "sched_switch", "pprio", "prev_prio" },
	{ "sched_switch", "hm_trace_tcb_state2str(REC->pstate)",
	  "__print_symbolic(REC->prev_state, { 0, \"R\" }, { 1, \"S\" }, { 2, \"D\" }, { 16, \"X\" }, { 256, \"R+\" })" },
	{ "sched_switch", "pstate", "prev_state" },
	{ "sched_switch", "nname", "next_comm" },
	{ "sched_switch", "next_tid", "next_pid" },
	{ "sched_switch", "nprio", "next_prio" },
	{ "sched_wakeup", "pname", "comm" },
	{ "sched_wakeup_new", "pname", "comm" },
	{ "sched_waking", "pname", "comm" },
};

#define MAX_GROWTH 4 /* of a text, by any of those */

static const char *system_of(struct contents *contents, struct view name)
{
	const char *event = contents_keep(contents, name).data;

	FOR_EACH_ROW(row, systems) {
		if (matches_any(row->patterns, event))
			return row->system;
	}
	return contents_printf(contents, "%.*s", (int)strcspn(event, "_"), event);
}

/* NULL unless `rest` starts with a whole word that has a replacement. */
static const char *take_renamed(struct view name, struct view *rest)
{
	FOR_EACH_ROW(row, renamings) {
		struct view after = *rest;

		if (view_is(name, row->event) && take_prefix(&after, row->word) &&
		    !(after.size && is_word(after.data[0]))) {
			*rest = after;
			return row->replacement;
		}
	}
	return NULL;
}

/* It also joins strings that follow each other, since in Linux's formats such quotes are text. */
static struct view as_linux_has_it(struct hitrace_reader *reader, struct view name,
                                   struct view format)
{
	char *start = contents_new(reader->contents, MAX_GROWTH * format.size + 1, NULL,
	                           &reader->io.error);
	char *at = start;
	bool in_word = false, in_string = false;

	while (start && format.size) {
		const char *replacement = in_word || in_string ? NULL : take_renamed(name, &format);

		if (replacement) {
			at = stpcpy(at, replacement);
			continue;
		}
		if (in_string && take_prefix(&format, "\" \""))
			continue;
		size_t size = format.data[0] == '\\' ? MIN(2, format.size) : 1;

		in_word = is_word(format.data[0]);
		in_string ^= format.data[0] == '"';
		at = mempcpy(at, format.data, size);
		format = view_after(format, size);
	}
	return (struct view){ start, start ? (size_t)(at - start) : 0 };
}

struct seen_name {
	uint64_t key; /* its hash */
	struct view format;
};

static bool add_format(struct hitrace_reader *reader, struct view text, struct map *names)
{
	struct contents *contents = reader->contents;
	struct view name = value_after(text, "name:");

	if (!name.size || text.size > MAX_FORMAT_SIZE)
		return true;
	struct seen_name *seen = map_add(names, view_hash(name), sizeof(*seen));
	const char *system = system_of(contents, name);

	if (!seen)
		return error_no_memory(&reader->io.error);
	/* hitrace repeats a format that two of its categories want. */
	if (view_equal(seen->format, text))
		return true;
	/* Two events of one name cannot be from one system. */
	if (seen->format.data)
		system = contents_printf(contents, "%s_%ju", system, number_after(text, "ID:"));
	else
		seen->format = text;
	text = reader->is_hongmeng ? as_linux_has_it(reader, name, text)
	                           : contents_keep(contents, text);
	return contents_add_format(contents, (struct contents_format){ system, text },
	                           &reader->io.error);
}

void hitrace_add_formats(struct hitrace_reader *reader, struct view text)
{
	CLEANUP(map_free) struct map names = { 0 };

	for (size_t size; text.size; text = view_after(text, size)) {
		const char *next = memmem(text.data, text.size, NAME_LINE, strlen(NAME_LINE));

		size = next ? (size_t)(next + 1 - text.data) : text.size;
		if (!add_format(reader, (struct view){ text.data, size }, &names))
			return;
	}
}
