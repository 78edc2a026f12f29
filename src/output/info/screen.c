/* `ftdecode info`, for people. */
#include <stdio.h>

#include "base/lines.h"
#include "output/info/report.h"

#define BUSIEST 5
#define LINE_WIDTH 150

struct time_text {
	char text[32];
};

static struct time_text show_time(const struct report *report, uint64_t time)
{
	struct time_text shown;
	uint64_t microseconds = time / 1000 + (time % 1000 >= 500);

	if (report->capture->facts->clock_is_ns)
		snprintf(shown.text, sizeof(shown.text), "%ju.%06ju",
		         (uintmax_t)(microseconds / 1000000), (uintmax_t)(microseconds % 1000000));
	else
		snprintf(shown.text, sizeof(shown.text), "%ju", (uintmax_t)time);
	return shown;
}

static void print_span(struct report *report, uint64_t first, uint64_t last)
{
	text_printf(&report->text, "%s to %s (%s %s)\n", show_time(report, first).text,
	            show_time(report, last).text, show_time(report, last - first).text,
	            report->capture->facts->clock_is_ns ? "s" : "counts");
}

static void print_overview(struct report *report, const struct census *census)
{
	const struct ftd_machine *machine = &report->capture->machine;
	const struct ftd_summary *total = &census->total;
	struct text *out = &report->text;

	text_printf(out, "machine   Linux %s, %u-bit %s-endian, %zu CPU%s, %u KiB pages\n",
	            *machine->release ? machine->release : "of unknown version",
	            8 * machine->long_size, machine->big_endian ? "big" : "little",
	            cpu_count(report->capture), cpu_count(report->capture) == 1 ? "" : "s",
	            machine->page_size / 1024);
	text_printf(out, "tracer    %s, on the %s clock\nrecords   %ju", machine->tracer,
	            machine->clock, (uintmax_t)total->records);
	if (!total->records) {
		text_putc(out, '\n');
		return;
	}
	text_puts(out, ", from ");
	print_span(report, total->first_time, total->last_time);
	text_puts(out, "window    ");
	if (census->common.first > census->common.last) {
		text_puts(out, "there is no time at which every CPU has data\n");
		return;
	}
	text_puts(out, "every CPU has data from ");
	print_span(report, census->common.first, census->common.last);
}

static void print_activity(const struct cpu_census *cpu, uint64_t most, struct text *out)
{
	static const char levels[] = " .:-=+*#";

	text_puts(out, "  |");
	for (size_t step = 0; step < ACTIVITY_STEPS; step++)
		text_putc(out,
		          levels[(cpu->activity[step] * (sizeof(levels) - 2) + most - 1) / most]);
	text_puts(out, "|\n");
}

static void print_cpu(struct report *report, const struct ftd_cpu *about,
                      const struct cpu_census *cpu, int width)
{
	const struct ftd_summary *summary = &cpu->summary;
	struct text *out = &report->text;

	text_printf(out, "%4u %9ju %*s %*s", about->number, (uintmax_t)summary->records, width,
	            summary->records ? show_time(report, summary->first_time).text : "-", width,
	            summary->records ? show_time(report, summary->last_time).text : "-");
	if (about->has_stats)
		text_printf(out, " %8ju %10ju %8ju", (uintmax_t)about->overrun,
		            (uintmax_t)about->commit_overrun, (uintmax_t)about->dropped);
	else
		text_printf(out, " %8s %10s %8s", "-", "-", "-");
	text_printf(out, " %8ju%c %6ju", (uintmax_t)summary->lost,
	            summary->uncounted_losses ? '+' : ' ', (uintmax_t)summary->damaged);
}

static void print_cpus(struct report *report, const struct census *census)
{
	int width = (int)MAX(strlen(show_time(report, census->total.last_time).text), 5) + 1;
	uint64_t most = 1;

	for (size_t i = 0; i < cpu_count(report->capture) * ACTIVITY_STEPS; i++)
		most = MAX(most, census->cpus[i / ACTIVITY_STEPS].activity[i % ACTIVITY_STEPS]);
	text_printf(
		&report->text,
		"\n CPU   records %*s %*s  overrun commit-ovr  dropped     lost  damage  activity\n",
		width, "first", width, "last");
	for (size_t i = 0; i < cpu_count(report->capture); i++) {
		print_cpu(report, &cpu_at(report->capture, i)->about, &census->cpus[i], width);
		print_activity(&census->cpus[i], most, &report->text);
	}
	if (census->total.uncounted_losses)
		text_printf(&report->text,
		            "     +: and %ju loss%s for which the kernel stored no count\n",
		            (uintmax_t)census->total.uncounted_losses,
		            census->total.uncounted_losses == 1 ? "" : "es");
	for (size_t kind = 1; kind < DAMAGE_KINDS; kind++) {
		uint64_t places = 0;

		for (size_t i = 0; i < cpu_count(report->capture); i++)
			places += census->cpus[i].damage[kind];
		if (places)
			text_printf(&report->text, "     damage: %ju x %s\n", (uintmax_t)places,
			            damage_name((enum ftd_damage)kind));
	}
}

static void print_busiest(struct report *report, const struct census *census)
{
	const struct count *events = census->events.items, *tasks = census->tasks.items;
	struct text *out = &report->text;

	text_printf(out, "\n%-51s%s\n", "busiest events", "busiest tasks");
	for (size_t i = 0; i < BUSIEST && i < MAX(census->events.count, census->tasks.count); i++) {
		const char *start = out->at;

		if (i < census->events.count) {
			const struct ftd_event *event =
				&report->capture->catalog->events[events[i].key];

			text_printf(out, "%10ju  %s:%s", (uintmax_t)events[i].records,
			            event->system, event->name);
		}
		if (i < census->tasks.count)
			text_printf(out, "%*s%10ju  %s-%d", (int)MAX(51 - (out->at - start), 1), "",
			            (uintmax_t)tasks[i].records, tasks[i].comm,
			            (int32_t)tasks[i].key);
		text_putc(out, '\n');
	}
}

/* Each record gets one line, cut to a width. */
static void print_last_record(void *context, const struct ftd_record *record, bool first)
{
	struct report *report = context;
	struct text *out = &report->text;
	char *start = out->at;

	(void)first;
	render_line(report->renderer, record, out);
	size_t size = trim((struct span){ start, (size_t)(out->at - start) }).size;
	const char *newline = memchr(start, '\n', (size_t)(out->at - start));
	size_t kept = (size_t)MIN((newline ? newline : out->at) - start, LINE_WIDTH);

	out->at = start + kept;
	text_puts(out, trim((struct span){ start, kept }).size < size ? "...\n" : "\n");
}

void report_text(struct report *report, const struct census *census)
{
	struct missing missing[MAX_MISSING];
	size_t count = list_missing(report->capture, missing), cpus = cpu_count(report->capture);

	print_overview(report, census);
	print_cpus(report, census);
	if (census->total.records) {
		print_busiest(report, census);
		text_puts(&report->text, "\nlast records\n");
	}
	for (size_t i = 0; i < cpus; i++) {
		census_last_records(census, &report->lanes, i,
		                    cpus <= 2   ? LAST_RECORDS
		                    : cpus <= 4 ? 2
		                                : 1,
		                    print_last_record, report);
		report_flush(report);
	}
	for (size_t i = 0; i < count; i++)
		text_printf(&report->text, "%s  %-15s %s\n", i ? "" : "\nmissing\n",
		            missing[i].name, missing[i].cost);
	report_flush(report);
}
