#include "output/info/info.h"
#include "base/bounds.h"
#include "base/escape.h"
#include "output/info/report.h"
#include "stream/select/event_names.h"

size_t list_missing(const struct ftd_capture *capture, struct missing *list)
{
	const struct span *sides = capture->contents.sides;
	const struct facts *facts = capture->facts;
	bool has_stats = false;
	size_t count = 0;

	for (size_t i = 0; i < cpu_count(capture); i++)
		has_stats |= cpu_at(capture, i)->about.has_stats;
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
		{ sides[SIDE_CLOCK].size,
		  { "trace_clock",
		    "times are taken for nanoseconds, unless --clock says otherwise" } },
		{ sides[SIDE_TRACER].size,
		  { "current_tracer", "the tracer is inferred from the first pages" } },
		{ has_stats, { "stats", "records that the kernel dropped are not counted" } },
		{ sides[SIDE_TGIDS].size,
		  { "saved_tgids", "--tgid has no thread groups to show" } },
		{ facts_check_real_time(facts, NULL),
		  { "wall_clock", "--wall-clock cannot give dates" } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (!files[i].present)
			list[count++] = files[i].missing;
	}
	return count;
}

void report_flush(struct report *report)
{
	escape_controls(&report->text, report->text.start);
	if (!report->error.code)
		sink_write(&report->sink,
		           (struct span){ report->text.start, text_size(&report->text) },
		           &report->error);
	text_clear(&report->text);
}

static bool list_events(struct report *report, const char *patterns)
{
	const struct catalog *catalog = report->capture->catalog;
	AUTO_FREE bool *chosen = malloc(catalog->count * sizeof(bool));

	if (!chosen)
		return error_no_memory(&report->error);
	memset(chosen, true, catalog->count * sizeof(bool));
	if (select_events(catalog, patterns, chosen, &report->error))
		report_events(report, chosen);
	return !report->error.code;
}

static bool describe(struct report *report, struct ftd_summary *summary)
{
	CLEANUP(census_free) struct census census = { 0 };
	struct columns columns;

	if (!columns_init(&columns, report->capture, 0, &report->error) ||
	    !census_take(&census, report->capture, &report->error))
		return false;
	CLEANUP(renderer_cleanup)
	struct renderer *renderer = report->renderer = renderer_new(&columns);

	if (!renderer || !lanes_init(&report->lanes, report->capture, NULL))
		return error_no_memory(&report->error);
	(report->json ? report_json : report_text)(report, &census);
	*summary = census.total;
	return report->lanes.io.error.code ? error_copy(&report->error, &report->lanes.io.error)
	                                   : !report->error.code;
}

bool write_info(const struct ftd_capture *capture, const struct ftd_info_options *options,
                struct ftd_summary *summary, struct ftd_error *error)
{
	struct report report = { .capture = capture, .json = options->json };
	bool ok = sink_open(&report.sink, &capture->contents,
	                    &(struct ftd_write_options){ .fd = options->fd }, &report.error) &&
	          (text_init(&report.text, (size_t)4 * MAX_LINE_SIZE) ||
	           error_no_memory(&report.error)) &&
	          (options->events ? list_events(&report, options->events)
	                           : describe(&report, summary));

	lanes_free(&report.lanes);
	text_free(&report.text);
	sink_close(&report.sink);
	return ok || error_copy(error, &report.error);
}
