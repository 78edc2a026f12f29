/* `ftdecode info`, for people. */
#include <time.h>

#include "output/info/info.h"

#define LABEL_WIDTH 10
#define BUSIEST 5
#define MOST_BUFFERS 16
#define MOST_ROWS 16
#define MOST_RANGES 8
#define MOST_LAST_RECORDS 8
#define GUTTERS 8 /* between the five columns */

/* With no commas, or "-". */
static struct figure plain_count(uint64_t count, bool is_known)
{
	return is_known ? figure_printf("%ju", (uintmax_t)count) : figure_printf("-");
}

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

/* ---- A row for each CPU, up to a bound ---- */

/* The selected CPUs that weigh most, in the capture's order. */
struct choice {
	const struct cpu_census *cpus[MOST_ROWS + 1];
	size_t count, left_out;
};

static struct choice choose(const struct census *census, size_t most,
                            uint64_t (*weight)(const struct cpu_census *cpu))
{
	struct choice choice = { 0 };

	for (const struct cpu_census *cpu = census->cpus; cpu < census->cpus_end; cpu++) {
		size_t lightest = 0;

		if (cpu->is_selected && weight(cpu))
			choice.cpus[choice.count++] = cpu;
		if (choice.count <= most)
			continue;
		for (size_t i = 0; i < choice.count; i++)
			lightest = weight(choice.cpus[i]) <= weight(choice.cpus[lightest])
			                   ? i
			                   : lightest;
		for (choice.count--; lightest < choice.count; lightest++)
			choice.cpus[lightest] = choice.cpus[lightest + 1];
		choice.left_out++;
	}
	return choice;
}

static uint64_t by_records(const struct cpu_census *cpu)
{
	return cpu->summary.records;
}

static uint64_t by_last_time(const struct cpu_census *cpu)
{
	return cpu->summary.records ? cpu->summary.last_time | 1 : 0;
}

static uint64_t by_what_is_missing(const struct cpu_census *cpu)
{
	return MAX(cpu->about->overrun, cpu->summary.lost) + cpu->summary.uncounted_losses +
	       cpu->summary.damaged + cpu->about->commit_overrun + cpu->about->dropped +
	       cpu->summary.unsaved;
}

/* "3", or "wifi:3" where instances are merged. */
static struct figure label_of(const struct cpu_census *cpu)
{
	const char *instance = cpu->about->instance ? cpu->about->instance : "";

	return figure_printf("%.12s%s%u", instance, *instance ? ":" : "", cpu->about->number);
}

/* Each character stands for `merged` steps, and the tallest for the busiest of any CPU. */
static struct figure activity_of(const struct cpu_census *cpu, size_t merged, uint64_t most)
{
	static const char levels[] = " .:-=+*#";
	char bars[ACTIVITY_STEPS + 1] = "";
	uint64_t records = 0;

	for (size_t i = 0; i < ACTIVITY_STEPS; i++) {
		records = MAX(i % merged ? records : 0, cpu->steps[i]);
		bars[i / merged] =
			levels[records ? 1 + (records * (sizeof(levels) - 2) - 1) / most : 0];
	}
	return figure_printf("|%s|", bars);
}

static void print_activity(struct printout *printout, const struct census *census)
{
	struct choice choice = choose(census, MOST_ROWS, by_records);
	size_t label = strlen("CPU"), merged = 1;
	uint64_t most = 1;

	for (size_t i = 0; i < choice.count; i++) {
		label = MAX(label, strlen(label_of(choice.cpus[i]).text));
		for (size_t step = 0; step < ACTIVITY_STEPS; step++)
			most = MAX(most, choice.cpus[i]->steps[step]);
	}
	size_t used = GUTTERS + label +
	              2 * strlen(printout_time(printout, census->total.last_time).text) +
	              strlen(figure_printf("%7ju||", (uintmax_t)census->total.records).text);

	while (merged < 4 && used + ACTIVITY_STEPS / merged > SCREEN_WIDTH)
		merged++;
	bool fits = used + ACTIVITY_STEPS / merged <= SCREEN_WIDTH;
	struct table table = { printout, .headings = { ">CPU", ">records", ">first", ">last",
		                                       fits ? "activity" : NULL } };

	for (size_t i = 0; i < choice.count; i++) {
		const struct cpu_census *cpu = choice.cpus[i];

		TABLE_CELLS(&table, label_of(cpu).text,
		            plain_count(cpu->summary.records, true).text,
		            printout_time(printout, cpu->summary.first_time).text,
		            printout_time(printout, cpu->summary.last_time).text,
		            fits ? activity_of(cpu, merged, most).text : NULL);
	}
	table_finish_below(&table, choice.left_out, "less busy CPUs");
}

static bool is_silent(const struct cpu_census *cpu)
{
	return cpu->is_selected && !cpu->summary.records && !cpu->summary.damaged;
}

static void print_silent(struct printout *printout, const struct census *census)
{
	size_t ranges = 0, silent = 0;

	for (const struct cpu_census *cpu = census->cpus; cpu < census->cpus_end; cpu++)
		silent += is_silent(cpu);
	if (!silent || !census->total.records)
		return;
	text_printf(&printout->words, "no records on CPU%s", silent > 1 ? "s" : "");
	for (const struct cpu_census *cpu = census->cpus; cpu < census->cpus_end; cpu++) {
		const struct cpu_census *first = cpu;

		if (!is_silent(cpu) || ++ranges > MOST_RANGES)
			continue;
		while (cpu + 1 < census->cpus_end && is_silent(cpu + 1) &&
		       !cpu[1].about->instance && cpu[1].about->number == cpu->about->number + 1)
			cpu++;
		text_printf(&printout->words, "%s %s", ranges > 1 ? "," : "", label_of(first).text);
		if (cpu > first)
			text_printf(&printout->words, "-%s", label_of(cpu).text);
	}
	printout_paragraph(printout, 2, "%s", ranges > MOST_RANGES ? ", ..." : "");
}

static void print_losses(struct printout *printout, const struct census *census)
{
	struct table table = { printout,
		               .headings = { ">CPU", ">overrun", ">commit-ovr", ">dropped", ">lost",
		                             ">damage", ">unsaved" } };
	struct choice choice = choose(census, MOST_ROWS, by_what_is_missing);
	uint64_t uncounted = census->total.uncounted_losses;

	if (!choice.count)
		text_puts(&printout->text, "no loss is recorded, and nothing is damaged\n");
	for (size_t i = 0; i < choice.count; i++) {
		const struct ftd_cpu *about = choice.cpus[i]->about;
		const struct ftd_summary *summary = &choice.cpus[i]->summary;

		table.next_is_worst = true;
		TABLE_CELLS(&table, label_of(choice.cpus[i]).text,
		            plain_count(about->overrun, about->has_stats).text,
		            plain_count(about->commit_overrun, about->has_stats).text,
		            plain_count(about->dropped, about->has_stats).text);
		table_printf(&table, "%ju%s", (uintmax_t)summary->lost,
		             summary->uncounted_losses ? "+" : "");
		TABLE_CELLS(&table, plain_count(summary->damaged, true).text,
		            plain_count(summary->unsaved, about->has_stats).text);
	}
	table_finish_below(&table, choice.left_out, "CPUs that lack less");
	if (uncounted)
		printout_paragraph(printout, 2,
		                   "+: and %ju loss%s for which the kernel stored no count",
		                   (uintmax_t)uncounted, uncounted == 1 ? "" : "es");
	for (enum ftd_damage kind = 1; kind < DAMAGE_KINDS; kind++) {
		uint64_t places = 0;

		for (const struct cpu_census *cpu = census->cpus; cpu < census->cpus_end; cpu++)
			places += cpu->damage[kind];
		if (places)
			printout_paragraph(printout, 2, "damage: %ju x %s", (uintmax_t)places,
			                   damage_name(kind));
	}
}

/* Ends the line that began at `start`, and keeps it to one line of the screen. */
static void cut_line(char *start, struct text *out)
{
	static const char more[] = "...";
	struct text line = { out->at, out->end, start, false };

	/* That is bytes enough for one character too many. */
	line.at = MIN(line.at, start + (size_t)4 * SCREEN_WIDTH + 1);
	while (line.at > start && (line.at[-1] == '\n' || line.at[-1] == ' '))
		line.at--;
	for (char *at = start; at < line.at; at++)
		*at = (char)(*at == '\n' || *at == '\t' ? ' ' : *at);
	escape_controls(&line, start);
	if (screen_width(text_view(&line)) > SCREEN_WIDTH) {
		while (screen_width(text_view(&line)) + strlen(more) > SCREEN_WIDTH ||
		       !screen_width((struct view){ line.at, 1 }))
			line.at--;
		text_puts(&line, more);
	}
	text_putc(&line, '\n');
	out->at = line.at;
	out->overflowed = line.overflowed;
}

static void print_last_records(struct printout *printout, const struct census *census)
{
	struct choice choice = choose(census, MOST_LAST_RECORDS, by_last_time);
	struct text *out = &printout->text;

	text_putc(out, '\n');
	printout_color(printout, COLOR_HEADING);
	text_printf(out, "last records%s",
	            choice.left_out ? ", of the CPUs that went on longest" : "");
	printout_color(printout, COLOR_NONE);
	text_putc(out, '\n');
	for (size_t i = 0; i < choice.count; i++) {
		const struct cpu_census *cpu = choice.cpus[i];
		size_t shown = MIN(LAST_RECORDS, MOST_LAST_RECORDS / choice.count);

		for (size_t age = (size_t)MIN(shown, cpu->summary.records); age--;) {
			const struct ftd_record *record = last_record(cpu, age);
			char *start = out->at;

			text_printf(out, "%3s  %s  ", label_of(cpu).text,
			            printout_time(printout, record->time).text);
			if (event_layout(record->event)->has_pid)
				text_printf(out, "%s-%d  ", record->comm, record->pid);
			render_body(printout->renderer, record, event_style(record->event), out);
			cut_line(start, out);
		}
	}
}

/* ---- The rest ---- */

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
	print_activity(printout, census);
	print_silent(printout, census);
	print_losses(printout, census);
	print_busiest(printout, census);
	if (census->total.records)
		print_last_records(printout, census);
	print_lacks(printout, census);
}
