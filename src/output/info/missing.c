#include "output/info/report.h"

size_t list_missing(const struct ftd_capture *capture, struct missing *list)
{
	const struct view *sides = capture->contents.sides;
	const struct facts *facts = capture->facts;
	bool has_stats = false;
	size_t count = 0;

	/* The kernel has used its side files already. */
	if (capture->is_text) {
		*list = (struct missing){ "stats",
			                  "records that the kernel dropped are not counted" };
		return 1;
	}
	/* Only ring buffer pages have such counters. */
	for (size_t i = 0; i < cpu_count(capture); i++)
		has_stats |= cpu_at(capture, i)->about.has_stats || cpu_at(capture, i)->kind;
	const struct {
		bool present;
		struct missing missing;
	} files[] = {
		{ sides[SIDE_CMDLINES].size,
		  { "saved_cmdlines", "tasks are named only by nearby sched_switch records" } },
		{ facts->symbols.usable, { "kallsyms", "functions print as <?address>" } },
		{ sides[SIDE_PRINTK_FORMATS].data,
		  { "printk_formats", "trace_printk() and kernel strings print as <?address>" } },
		{ facts->btf.path,
		  { "btf", "enumerators that formats leave as names print as <?value>" } },
		{ facts->machine.hz,
		  { "config", "times in jiffies print as <?jiffies_to_msecs(value)>" } },
		{ facts->machine.version,
		  { "version", "the columns' layout is inferred from the formats" } },
		{ sides[SIDE_CLOCK].size, { "trace_clock", "times are taken for nanoseconds" } },
		{ sides[SIDE_TRACER].size,
		  { "current_tracer", "the tracer is inferred from the first pages" } },
		{ has_stats, { "stats", "records that the kernel dropped are not counted" } },
		{ sides[SIDE_TGIDS].size, { "saved_tgids", "thread groups are not known" } },
		{ facts_check_real_time(facts, NULL),
		  { "wall_clock", "times cannot be turned into dates" } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (!files[i].present)
			list[count++] = files[i].missing;
	}
	return count;
}
