/* `ftdecode info`, for people: all but its parts on each CPU. */
#include <time.h>

#include "output/answers/table.h"
#include "output/info/report.h"

#define LABEL_WIDTH 10
#define BUSIEST 5
#define MOST_BUFFERS 16

static void print_period(struct report *report, const char *lead, struct period period)
{
	uint64_t length = period.last - period.first;
	struct figure shown = report->capture->facts->clock_is_ns
	                              ? figure_printf("%.6f s", (double)length / NS_PER_SECOND)
	                              : figure_printf("%ju counts", (uintmax_t)length);

	printout_paragraph(&report->printout, LABEL_WIDTH, "%s from %s to %s (%s)", lead,
	                   printout_time(&report->printout, period.first).text,
	                   printout_time(&report->printout, period.last).text, shown.text);
}

static void print_machine(struct report *report)
{
	const struct ftd_capture *capture = report->capture;
	const struct ftd_machine *machine = &capture->machine;
	size_t cpus = 0;

	for (size_t i = 0; i < cpu_count(capture); i++)
		cpus += !i ||
		        cpu_at(capture, i)->about.number != cpu_at(capture, i - 1)->about.number;
	if (capture->is_text)
		printout_paragraph(&report->printout, LABEL_WIDTH,
		                   "machine   known only from text, %zu CPU%s", cpus,
		                   cpus == 1 ? "" : "s");
	else
		printout_paragraph(&report->printout, LABEL_WIDTH,
		                   "machine   %s%s, %u-bit %s-endian, %zu CPU%s, %u KiB pages",
		                   *machine->release ? "Linux " : "kernel of unknown version",
		                   machine->release, 8 * machine->long_size,
		                   machine->big_endian ? "big" : "little", cpus,
		                   cpus == 1 ? "" : "s", machine->page_size / 1024);
	printout_paragraph(&report->printout, LABEL_WIDTH, "tracer    %s, on the %s clock",
	                   machine->tracer, machine->clock);
}

static void print_crash(struct printout *printout, const struct ftd_crash *crash)
{
	time_t seconds = (time_t)(crash->real_time / NS_PER_SECOND);
	char when[48] = "at an unknown time";
	struct tm date;

	if (crash->real_time && gmtime_r(&seconds, &date))
		strftime(when, sizeof(when), "%Y-%m-%d %H:%M:%S UTC", &date);
	printout_paragraph(printout, LABEL_WIDTH, "crash     %s%s", when,
	                   crash->cpu >= 0 ? figure_printf(", on CPU %d", crash->cpu).text : "");
	printout_color(printout, COLOR_WORST);
	if (*crash->message)
		printout_paragraph(printout, LABEL_WIDTH, "panic     %s", crash->message);
	printout_color(printout, COLOR_NONE);
}

static void print_records(struct report *report)
{
	const struct census *census = &report->census;
	const struct ftd_summary *total = &census->total;

	text_printf(&report->printout.words, "records   %ju%s", (uintmax_t)total->records,
	            census->selection ? " selected" : "");
	if (total->records)
		print_period(report, ",", (struct period){ total->first_time, total->last_time });
	else
		printout_end_paragraph(&report->printout, 0, COLOR_NONE);
	if (total->other_samples)
		printout_paragraph(&report->printout, LABEL_WIDTH,
		                   "samples   %ju more, which are of no tracepoint",
		                   (uintmax_t)total->other_samples);
	if (!period_is_empty(census->common))
		print_period(report, "window    every CPU has data", census->common);
	else if (total->records)
		text_puts(&report->printout.text,
		          "window    there is no time at which every CPU has data\n");
}

static void print_buffers(struct report *report)
{
	struct table table = { .printout = &report->printout,
		               .headings = { ">records", "buffer" } };
	const struct contents *contents = &report->capture->contents;
	size_t count = contents->buffers.count;
	bool is_dump = contents->crash && !contents->sides[SIDE_PANIC].data;

	if (count < 2 && !(count && is_dump))
		return;
	for (size_t i = 0; i < MIN(count, MOST_BUFFERS); i++) {
		const struct contents_buffer *buffer = &contents->buffers.items[i];

		if (buffer->records == UINT64_MAX)
			table_string(&table, "-");
		else
			table_printf(&table, "%ju", (uintmax_t)buffer->records);
		table_printf(&table, "%s%s%s", buffer->is_snapshot ? "snapshot of " : "",
		             *buffer->name ? "instance " : "the top level", buffer->name);
	}
	text_putc(&report->printout.text, '\n');
	table_finish(&table, count - MIN(count, MOST_BUFFERS), "buffers");
}

static void print_busiest(struct report *report)
{
	struct table table = { .printout = &report->printout,
		               .headings = { ">records", "busiest events", ">  records",
		                             "busiest tasks" } };
	const struct census *census = &report->census;
	const struct census_entry *events = census->events.items, *tasks = census->tasks.items;

	for (size_t i = 0; i < MIN(BUSIEST, MAX(census->events.count, census->tasks.count)); i++) {
		if (i < census->events.count) {
			const struct ftd_event *event =
				&report->capture->catalog->events[events[i].key];

			table_printf(&table, "%ju", (uintmax_t)events[i].records);
			table_printf(&table, "%s:%s", event->system, event->name);
		} else {
			table_end_cell(&table);
			table_end_cell(&table);
		}
		if (i < census->tasks.count) {
			table_printf(&table, "%ju", (uintmax_t)tasks[i].records);
			table_printf(&table, "%s-%d", tasks[i].comm, (int32_t)tasks[i].key);
		} else {
			table_end_cell(&table);
			table_end_cell(&table);
		}
	}
	text_putc(&report->printout.text, '\n');
	table_finish(&table, 0, NULL);
}

static void print_missing(struct report *report)
{
	struct table table = { .printout = &report->printout,
		               .headings = { "missing", "what that costs" } };
	struct missing missing[MAX_MISSING];
	size_t count = list_missing(report->capture, missing);

	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		table_string(&table, missing[i].name);
		table_string(&table, missing[i].cost);
	}
	text_putc(&report->printout.text, '\n');
	table_finish(&table, 0, NULL);
}

void report_screen(struct report *report)
{
	print_machine(report);
	if (report->capture->contents.crash)
		print_crash(&report->printout, report->capture->contents.crash);
	print_records(report);
	print_buffers(report);
	report_cpus(report);
	if (report->census.total.records) {
		print_busiest(report);
		report_last_records(report);
	}
	report_unknown(report);
	print_missing(report);
}
