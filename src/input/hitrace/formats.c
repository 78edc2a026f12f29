/*
 * hitrace joins the format files into one text, and leaves out which system each is from. These are
 * taken apart again, and HongMeng's scheduler events get the field names that Linux gives them.
 */
#include "input/hitrace/hitrace.h"

#include "base/bounds.h"
#include "base/lines.h"
#include "base/text.h"

#define NAME_LINE "\nname: "

/* An event's system is the first word of its name, but for these. The first match counts. */
static const struct {
	const char *prefix, *system;
} systems[] = {
	{ "print", "ftrace" },
	{ "bprint", "ftrace" },
	{ "bputs", "ftrace" },
	{ "function", "ftrace" },
	{ "funcgraph_", "ftrace" },
	{ "kernel_stack", "ftrace" },
	{ "user_stack", "ftrace" },
	{ "sys_enter_", "syscalls" },
	{ "sys_exit_", "syscalls" },
	{ "sys_", "raw_syscalls" },
	{ "softirq_", "irq" },
	{ "tasklet_", "irq" },
	{ "irq_disable", "preemptirq" },
	{ "irq_enable", "preemptirq" },
	{ "preempt_", "preemptirq" },
	{ "cpu_", "power" },
	{ "clock_", "power" },
	{ "suspend_resume", "power" },
	{ "wakeup_source_", "power" },
	{ "device_pm_", "power" },
	{ "hrtimer_", "timer" },
	{ "itimer_", "timer" },
	{ "tick_stop", "timer" },
	{ "dma_fence_", "dma_fence" },
	{ "mm_filemap_", "filemap" },
	{ "file_check_and_advance_wb_err", "filemap" },
	{ "mm_vmscan_", "vmscan" },
	{ "mm_shrink_slab_", "vmscan" },
	{ "mm_compaction_", "compaction" },
	{ "mm_page_", "kmem" },
	{ "kmalloc", "kmem" },
	{ "kfree_skb", "skb" },
	{ "consume_skb", "skb" },
	{ "kfree", "kmem" },
	{ "rss_stat", "kmem" },
	{ "netif_", "net" },
	{ "thermal_power_allocator", "thermal_power_allocator" },
	{ "cdev_update", "thermal" },
	{ "ufshcd_", "ufs" },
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

#define MAX_GROWTH 3 /* of a text, by those */

static struct view system_of(struct view name)
{
	struct view word = name;

	for (size_t i = 0; i < ARRAY_SIZE(systems); i++) {
		struct view rest = name;

		if (take_prefix(&rest, systems[i].prefix))
			return view_of(systems[i].system);
	}
	take_until(&name, '_', &word);
	return word;
}

/* NULL unless `rest` starts with a whole word that has a replacement. */
static const char *take_renamed(struct view name, struct view *rest)
{
	for (size_t i = 0; i < ARRAY_SIZE(renamings); i++) {
		struct view after = *rest;

		if (view_is(name, renamings[i].event) && take_prefix(&after, renamings[i].word) &&
		    !(after.size && is_word(after.data[0]))) {
			*rest = after;
			return renamings[i].replacement;
		}
	}
	return NULL;
}

/* It also joins strings that follow each other, since in Linux's formats such quotes are text. */
static struct view as_linux_has_it(struct arena *arena, struct view name, struct view format)
{
	CLEANUP(text_free) struct text out = { 0 };
	bool in_word = false, in_string = false;

	if (!text_init(&out, MAX_GROWTH * format.size))
		return (struct view){ 0 };
	while (format.size) {
		const char *replacement = in_word || in_string ? NULL : take_renamed(name, &format);

		if (replacement) {
			text_puts(&out, replacement);
			continue;
		}
		if (in_string && take_prefix(&format, "\" \""))
			continue;
		size_t size = format.data[0] == '\\' ? MIN(2, format.size) : 1;

		in_word = is_word(format.data[0]);
		in_string ^= format.data[0] == '"';
		text_put(&out, format.data, size);
		format = view_after(format, size);
	}
	format = (struct view){ out.start, text_size(&out) };
	return (struct view){ arena_copy(arena, format), format.size };
}

struct seen_name {
	uint64_t key; /* its hash */
	struct view format;
};

static bool add_format(struct contents *contents, struct view text, bool is_hongmeng,
                       struct map *names, struct ftd_error *error)
{
	struct view name = value_after(text, "name:");
	struct arena *arena = &contents->arena;

	if (!name.size || text.size > MAX_FORMAT_SIZE)
		return true;
	struct seen_name *seen = map_add(names, view_hash(name), sizeof(*seen));
	struct view system = system_of(name);

	if (!seen)
		return error_no_memory(error);
	/* hitrace repeats a format that two of its categories want. */
	if (seen->format.data && view_equal(seen->format, text))
		return true;
	struct contents_format format = {
		/* Two events of one name cannot be from one system. */
		.system = seen->format.data
		                  ? arena_printf(arena, "%.*s_%ju", (int)system.size, system.data,
		                                 (uintmax_t)number_after(text, "ID:"))
		                  : arena_copy(arena, system),
		.text = is_hongmeng ? as_linux_has_it(arena, name, text)
		                    : (struct view){ arena_copy(arena, text), text.size },
	};

	if (!seen->format.data)
		seen->format = text;
	return format.text.data ? contents_add_format(contents, format, error)
	                        : error_no_memory(error);
}

bool hitrace_add_formats(struct contents *contents, struct view text, bool is_hongmeng,
                         struct ftd_error *error)
{
	CLEANUP(map_free) struct map names = { 0 };

	while (text.size) {
		const char *next = memmem(text.data, text.size, NAME_LINE, strlen(NAME_LINE));
		struct view format = { text.data,
			               next ? (size_t)(next + 1 - text.data) : text.size };

		if (!add_format(contents, format, is_hongmeng, &names, error))
			return false;
		text = view_after(text, format.size);
	}
	return true;
}
