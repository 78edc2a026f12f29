/* The parts of `ftdecode info`'s screen that have a row for each CPU. Their length is bounded. */
#include "base/escape.h"
#include "base/lines.h"
#include "output/answers/table.h"
#include "output/info/report.h"
#include "text/marks.h"

#define MOST_ROWS 16
#define MOST_RANGES 8
#define MOST_LAST_RECORDS 8
#define GUTTERS 8 /* between the five columns */

typedef uint64_t weight_fn(const struct report *report, size_t index);

/* The selected CPUs that weigh most, in the capture's order. */
struct choice {
	size_t indexes[MOST_ROWS];
	size_t count, left_out;
};

static struct choice choose(const struct report *report, weight_fn *weight, size_t most)
{
	struct choice choice = { 0 };

	for (size_t index = 0; index < cpu_count(report->capture); index++) {
		size_t *lightest = choice.indexes, *end = choice.indexes + choice.count;

		if (!selection_has_cpu(report->census.selection, index) || !weight(report, index))
			continue;
		if (choice.count < most) {
			choice.indexes[choice.count++] = index;
			continue;
		}
		choice.left_out++;
		for (size_t *at = choice.indexes; at < end; at++)
			lightest = weight(report, *at) <= weight(report, *lightest) ? at : lightest;
		if (weight(report, index) > weight(report, *lightest)) {
			memmove(lightest, lightest + 1,
			        (size_t)(end - lightest - 1) * sizeof(*end));
			end[-1] = index;
		}
	}
	return choice;
}

static uint64_t by_records(const struct report *report, size_t index)
{
	return report->census.cpus[index].summary.records;
}

static uint64_t by_last_time(const struct report *report, size_t index)
{
	return by_records(report, index) ? report->census.cpus[index].summary.last_time | 1 : 0;
}

static uint64_t by_what_is_missing(const struct report *report, size_t index)
{
	const struct ftd_cpu *about = &cpu_at(report->capture, index)->about;
	const struct ftd_summary *summary = &report->census.cpus[index].summary;

	return MAX(about->overrun, summary->lost) + summary->uncounted_losses + summary->damaged +
	       about->commit_overrun + about->dropped + report->capture->index->cpus[index].unsaved;
}

/* "3", or "wifi:3" where instances are merged. */
static struct figure cpu_label(const struct report *report, size_t index)
{
	const struct ftd_cpu *about = &cpu_at(report->capture, index)->about;
	const char *instance = about->instance ? about->instance : "";

	return figure_printf("%.12s%s%u", instance, *instance ? ":" : "", about->number);
}

/* Each character stands for `merged` steps, and the tallest for the busiest of any CPU. */
static void add_activity(struct table *table, const uint64_t *steps, size_t merged, uint64_t most)
{
	static const char levels[] = " .:-=+*#";
	const uint64_t *end = steps + ACTIVITY_STEPS;
	char bars[ACTIVITY_STEPS + 1] = "";

	for (char *bar = bars; steps < end; bar++) {
		uint64_t records = 0;

		for (size_t i = 0; i < merged; i++, steps++)
			records = MAX(records, *steps);
		*bar = levels[records ? 1 + (records * (sizeof(levels) - 2) - 1) /
		                                        MAX(most, records)
		                      : 0];
	}
	table_printf(table, "|%s|", bars);
}

static void print_records(struct report *report)
{
	const struct census *census = &report->census;
	struct choice choice = choose(report, by_records, MOST_ROWS);
	size_t label = strlen("CPU"), merged = 1;
	uint64_t most = 0;

	if (!choice.count)
		return;
	for (size_t i = 0; i < choice.count; i++) {
		label = MAX(label, strlen(cpu_label(report, choice.indexes[i]).text));
		for (size_t step = 0; step < ACTIVITY_STEPS; step++)
			most = MAX(most, census->cpus[choice.indexes[i]].steps[step]);
	}
	size_t used = GUTTERS + label +
	              2 * strlen(printout_time(&report->printout, census->total.last_time).text) +
	              strlen(figure_printf("%7ju||", (uintmax_t)census->total.records).text);

	while (merged < 4 && used + ACTIVITY_STEPS / merged > SCREEN_WIDTH)
		merged++;
	bool has_activity = used + ACTIVITY_STEPS / merged <= SCREEN_WIDTH;
	struct table table = { .printout = &report->printout,
		               .headings = { ">CPU", ">records", ">first", ">last",
		                             has_activity ? "activity" : NULL } };

	for (size_t i = 0; i < choice.count; i++) {
		const struct cpu_census *cpu = &census->cpus[choice.indexes[i]];

		table_string(&table, cpu_label(report, choice.indexes[i]).text);
		table_printf(&table, "%ju", (uintmax_t)cpu->summary.records);
		table_string(&table,
		             printout_time(&report->printout, cpu->summary.first_time).text);
		table_string(&table, printout_time(&report->printout, cpu->summary.last_time).text);
		if (has_activity)
			add_activity(&table, cpu->steps, merged, most);
	}
	text_putc(&report->printout.text, '\n');
	table_finish(&table, choice.left_out, "less busy CPUs");
}

static bool is_silent(const struct report *report, size_t index)
{
	return selection_has_cpu(report->census.selection, index) && !by_records(report, index) &&
	       !report->census.cpus[index].summary.damaged;
}

static bool continues_range(const struct report *report, size_t index)
{
	const struct ftd_capture *capture = report->capture;

	return index < cpu_count(capture) && is_silent(report, index) &&
	       !cpu_at(capture, index)->about.instance &&
	       cpu_at(capture, index)->about.number == cpu_at(capture, index - 1)->about.number + 1;
}

static void print_silent(struct report *report)
{
	struct text *out = &report->printout.words;
	size_t count = cpu_count(report->capture), ranges = 0, silent = 0;

	for (size_t i = 0; i < count; i++)
		silent += is_silent(report, i);
	if (!silent || !report->census.total.records)
		return;
	text_printf(out, "no records on CPU%s", silent > 1 ? "s" : "");
	for (size_t first = 0, end; first < count; first = end) {
		end = first + 1;
		if (!is_silent(report, first) || ++ranges > MOST_RANGES)
			continue;
		while (continues_range(report, end))
			end++;
		text_printf(out, "%s %s", ranges > 1 ? "," : "", cpu_label(report, first).text);
		if (end - first > 1)
			text_printf(out, "-%s", cpu_label(report, end - 1).text);
	}
	printout_paragraph(&report->printout, 2, "%s", ranges > MOST_RANGES ? ", ..." : "");
}

static void print_notes(struct report *report)
{
	const struct census *census = &report->census;
	uint64_t uncounted = census->total.uncounted_losses;

	if (uncounted)
		printout_paragraph(&report->printout, 2,
		                   "+: and %ju loss%s for which the kernel stored no count",
		                   (uintmax_t)uncounted, uncounted == 1 ? "" : "es");
	for (size_t kind = 1; kind < DAMAGE_KINDS; kind++) {
		uint64_t places = 0;

		for (size_t i = 0; i < cpu_count(report->capture); i++)
			places += census->cpus[i].damage[kind];
		if (places)
			printout_paragraph(&report->printout, 2, "damage: %ju x %s",
			                   (uintmax_t)places, damage_name((enum ftd_damage)kind));
	}
}

static void add_counter(struct table *table, const struct ftd_cpu *about, uint64_t count)
{
	if (about->has_stats)
		table_printf(table, "%ju", (uintmax_t)count);
	else
		table_string(table, "-");
}

static void print_losses(struct report *report)
{
	struct table table = { .printout = &report->printout,
		               .headings = { ">CPU", ">overrun", ">commit-ovr", ">dropped", ">lost",
		                             ">damage", ">unsaved" } };
	struct choice choice = choose(report, by_what_is_missing, MOST_ROWS);

	if (!choice.count) {
		text_puts(&report->printout.text, "no loss is recorded, and nothing is damaged\n");
		return;
	}
	for (size_t i = 0; i < choice.count; i++) {
		size_t index = choice.indexes[i];
		const struct ftd_cpu *about = &cpu_at(report->capture, index)->about;
		const struct ftd_summary *summary = &report->census.cpus[index].summary;

		table.next_is_worst = true;
		table_string(&table, cpu_label(report, index).text);
		add_counter(&table, about, about->overrun);
		add_counter(&table, about, about->commit_overrun);
		add_counter(&table, about, about->dropped);
		table_printf(&table, "%ju%s", (uintmax_t)summary->lost,
		             summary->uncounted_losses ? "+" : "");
		table_printf(&table, "%ju", (uintmax_t)summary->damaged);
		add_counter(&table, about, report->capture->index->cpus[index].unsaved);
	}
	text_putc(&report->printout.text, '\n');
	table_finish(&table, choice.left_out, "CPUs that lack less");
	print_notes(report);
}

void report_cpus(struct report *report)
{
	print_records(report);
	print_silent(report);
	print_losses(report);
}

/* Ends the line that began at `start`, at its first newline or at the edge of the screen. */
static void cut_line(char *start, struct text *out)
{
	static const char more[] = "...";
	char *limit =
		start + (size_t)4 * SCREEN_WIDTH + 1; /* bytes enough for one character too many */

	out->overflowed = false;
	out->at = MIN(out->at, limit);
	while (out->at > start && (out->at[-1] == '\n' || out->at[-1] == ' '))
		out->at--;
	for (char *at = start; at < out->at; at++)
		*at = (char)(*at == '\n' || *at == '\t' ? ' ' : *at);
	escape_controls(out, start);
	if (screen_width((struct view){ start, (size_t)(out->at - start) }) > SCREEN_WIDTH) {
		while (screen_width((struct view){ start, (size_t)(out->at - start) }) +
		                       strlen(more) >
		               SCREEN_WIDTH ||
		       !screen_width((struct view){ out->at, 1 }))
			out->at--;
		text_puts(out, more);
	}
	text_putc(out, '\n');
}

void report_last_records(struct report *report)
{
	struct choice choice = choose(report, by_last_time, MOST_LAST_RECORDS);
	struct text *out = &report->printout.text;

	text_putc(out, '\n');
	printout_color(&report->printout, COLOR_HEADING);
	text_puts(out, choice.left_out ? "last records, of the CPUs that went on longest"
	                               : "last records");
	printout_color(&report->printout, COLOR_NONE);
	text_putc(out, '\n');
	for (size_t i = 0; i < choice.count; i++) {
		const struct cpu_census *cpu = &report->census.cpus[choice.indexes[i]];
		size_t shown = MIN(LAST_RECORDS, MOST_LAST_RECORDS / choice.count);

		for (size_t age = (size_t)MIN(shown, cpu->summary.records); age--;) {
			const struct ftd_record *record = last_record(cpu, age);
			char *start = out->at;

			text_printf(out, "%3s  %s  ", cpu_label(report, choice.indexes[i]).text,
			            printout_time(&report->printout, record->time).text);
			if (event_layout(record->event)->has_pid)
				text_printf(out, "%s-%d  ", record->comm, record->pid);
			render_body(report->printout.renderer, record, event_style(record->event),
			            out);
			cut_line(start, out);
		}
	}
}
