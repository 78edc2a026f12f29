/* `ftdecode info`, for people: all but its parts on each CPU. */
#include <time.h>

#include "output/info/info.h"

#define LABEL_WIDTH 10
#define BUSIEST 5
#define MOST_BUFFERS 16

static void print_machine(struct printout *printout, const struct census *census)
{
	const struct ftd_machine *machine = &census->capture->machine;
	size_t count = 0;

	for (const struct cpu_census *cpu = census->cpus; cpu < census->cpus_end; cpu++)
		count += cpu == census->cpus || cpu->about->number != cpu[-1].about->number;
	struct figure cpus = figure_printf("%zu CPU%s", count, count == 1 ? "" : "s");

	if (census->capture->is_text)
		printout_paragraph(printout, LABEL_WIDTH, "machine   known only from text, %s",
		                   cpus.text);
	else
		printout_paragraph(printout, LABEL_WIDTH,
		                   "machine   %s%s, %u-bit %s-endian, %s, %u KiB pages",
		                   *machine->release ? "Linux " : "kernel of unknown version",
		                   machine->release, 8 * machine->long_size,
		                   machine->big_endian ? "big" : "little", cpus.text,
		                   machine->page_size / 1024);
	printout_paragraph(printout, LABEL_WIDTH, "tracer    %s, on the %s clock", machine->tracer,
	                   machine->clock);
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

static void print_period(struct printout *printout, const char *lead, struct period period)
{
	uint64_t length = period.last - period.first;
	struct figure shown = printout->capture->facts->clock_is_ns
	                              ? figure_printf("%.6f s", (double)length / NS_PER_SECOND)
	                              : figure_printf("%ju counts", (uintmax_t)length);

	printout_paragraph(printout, LABEL_WIDTH, "%s from %s to %s (%s)", lead,
	                   printout_time(printout, period.first).text,
	                   printout_time(printout, period.last).text, shown.text);
}

static void print_records(struct printout *printout, const struct census *census)
{
	const struct ftd_summary *total = &census->total;

	text_printf(&printout->words, "records   %ju%s", (uintmax_t)total->records,
	            census->selection ? " selected" : "");
	if (total->records)
		print_period(printout, ",", (struct period){ total->first_time, total->last_time });
	printout_end_paragraph(printout, 0, COLOR_NONE);
	if (total->other_samples)
		printout_paragraph(printout, LABEL_WIDTH,
		                   "samples   %ju more, which are of no tracepoint",
		                   (uintmax_t)total->other_samples);
	if (!period_is_empty(census->common))
		print_period(printout, "window    every CPU has data", census->common);
	else if (total->records)
		text_puts(&printout->text,
		          "window    there is no time at which every CPU has data\n");
}

static void print_buffers(struct printout *printout, const struct contents *contents)
{
	struct table table = { printout, .headings = { ">records", "buffer" } };
	size_t count = contents->buffers.count;
	bool is_dump = contents->crash && !contents->sides[SIDE_PANIC].data;

	for (size_t i = 0; (count > 1 || is_dump) && i < MIN(count, MOST_BUFFERS); i++) {
		const struct contents_buffer *buffer = &contents->buffers.items[i];

		table_string(&table,
		             plain_count(buffer->records, buffer->records != UINT64_MAX).text);
		table_printf(&table, "%s%s%s", buffer->is_snapshot ? "snapshot of " : "",
		             *buffer->name ? "instance " : "the top level", buffer->name);
	}
	table_finish_below(&table, count - MIN(count, MOST_BUFFERS), "buffers");
}

static void print_busiest(struct printout *printout, const struct census *census)
{
	struct table table = { printout, .headings = { ">records", "busiest events", ">  records",
		                                       "busiest tasks" } };
	const struct census_entry *events = census->events.items, *tasks = census->tasks.items;
	const struct ftd_event *catalog = census->capture->catalog->events;

	for (size_t i = 0; i < MIN(BUSIEST, MAX(census->events.count, census->tasks.count)); i++) {
		if (i < census->events.count) {
			table_printf(&table, "%ju", (uintmax_t)events[i].records);
			table_printf(&table, "%s:%s", catalog[events[i].key].system,
			             catalog[events[i].key].name);
		} else {
			TABLE_CELLS(&table, "", "");
		}
		if (i < census->tasks.count) {
			table_printf(&table, "%ju", (uintmax_t)tasks[i].records);
			table_printf(&table, "%s-%d", tasks[i].comm, (int32_t)tasks[i].key);
		} else {
			TABLE_CELLS(&table, "", "");
		}
	}
	table_finish_below(&table, 0, NULL);
}

/* The records that print a <?...>, and the side files that are not there. */
static void print_lacks(struct printout *printout, const struct census *census)
{
	struct table unknown = { printout, .headings = { ">records", "print <?...> for",
		                                         "what would fill it" } };
	struct table files = { printout, .headings = { "missing", "what that costs" } };
	struct missing missing[MAX_MISSING];

	for (unsigned i = 0; i < UNKNOWN_CAUSES; i++) {
		uint64_t count = unknown_count(&census->unknown, 1U << i);

		if (count)
			TABLE_CELLS(&unknown, plain_count(count, true).text, unknown_causes[i].what,
			            unknown_causes[i].remedy);
	}
	table_finish_below(&unknown, 0, NULL);
	for (size_t i = 0, count = list_missing(census->capture, missing); i < count; i++)
		TABLE_CELLS(&files, missing[i].name, missing[i].cost);
	table_finish_below(&files, 0, NULL);
}

void print_census(struct printout *printout, const struct census *census)
{
	print_machine(printout, census);
	if (census->capture->contents.crash)
		print_crash(printout, census->capture->contents.crash);
	print_records(printout, census);
	print_buffers(printout, &census->capture->contents);
	print_cpus(printout, census);
	print_busiest(printout, census);
	if (census->total.records)
		print_last_records(printout, census);
	print_lacks(printout, census);
}
