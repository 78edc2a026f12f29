/* Latency, for the screen. */
#include "output/answers/printers.h"

#define GROUPS_ON_SCREEN 5
#define FAILURES_ON_SCREEN 4
#define WAITERS_ON_SCREEN 3
#define OPEN_GROUPS_ON_SCREEN 7
#define BARS_ON_SCREEN 5
#define BAR_WIDTH 44

static struct figure length(const struct printout *printout, uint64_t duration)
{
	return figure_duration(printout->capture, duration);
}

static void add_spread(struct table *table, struct spread *spread)
{
	const uint64_t figures[] = { spread->total, spread_percentile(spread, 50),
		                     spread_percentile(spread, 99), spread->most };

	table_count(table, spread->count);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		table_string(table, spread->count ? figure_cell(table, figures[i]).text : "-");
}

static void print_groups(struct printout *printout, struct latency *latency)
{
	struct table table = { .printout = printout,
		               .headings = { latency->kind->group, ">count", ">total", ">median",
		                             ">p99", ">max", latency->failed ? ">failed" : NULL },
		               .next_is_worst = true };
	struct latency_group *groups = latency->groups.map.items;
	bool needs_room = latency->failed || latency->locks.count || latency->kind->is_request;
	size_t rows = printout_rows(printout, latency->groups.map.count,
	                            GROUPS_ON_SCREEN - (needs_room ? 2 : 0));

	for (size_t i = 0; i < rows; i++) {
		table_add(&table, groups[i].term.text);
		add_spread(&table, &groups[i].spread);
		if (latency->failed)
			table_string(&table,
			             groups[i].failed ? figure_count(groups[i].failed).text : "-");
	}
	table_finish(&table, latency->groups.map.count - rows, latency->kind->groups);
}

static void print_failures(struct printout *printout, const struct latency *latency)
{
	const struct failure *failures = latency->failures.items;
	size_t rows = printout_rows(printout, latency->failures.count, FAILURES_ON_SCREEN);
	struct text *out = &printout->words;

	text_printf(out, "%s failed: ", figure_count(latency->failed).text);
	for (size_t i = 0; i < rows; i++)
		text_printf(out, "%s%.48s %s x%s", i ? ", " : "", failures[i].group,
		            failure_name(printout->capture, failures[i].number).text,
		            figure_count(failures[i].count).text);
	if (rows < latency->failures.count)
		text_printf(out, ", and %zu more", latency->failures.count - rows);
	printout_end_paragraph(printout, 2, COLOR_NONE);
}

static void print_costliest_lock(struct printout *printout, const struct latency *latency)
{
	const struct lock_cost *lock = latency->locks.items;
	size_t most = printout_rows(printout, latency->waiters.count, WAITERS_ON_SCREEN), count = 0;
	struct text *out = &printout->words;

	text_printf(out, "Costliest lock: the %s at %#jx%s%.40s, with %s wait%s and %s.",
	            lock->type, (uintmax_t)lock->longest.id, lock->caller ? " in " : "",
	            lock->caller ? lock->caller : "", figure_count(lock->count).text,
	            lock->count == 1 ? "" : "s", length(printout, lock->total).text);
	FOR_EACH(const struct lock_cost, waiter, &latency->waiters) {
		if (waiter->longest.id == lock->longest.id && count++ < most)
			text_printf(out, "%s %.15s-%d %s",
			            count > 1 ? "," : " Its waiters:", waiter->longest.comm,
			            waiter->longest.pid, length(printout, waiter->total).text);
	}
	if (count > most)
		text_printf(out, ", and %zu more", count - most);
	printout_paragraph(printout, 2, ".");
}

/* "100 us", not "100.00 us". */
static struct figure figure_bound(const struct printout *printout, size_t bin)
{
	struct figure figure = length(printout, latency_bound(bin));
	char *point = strchr(figure.text, '.'), *unit = strchr(figure.text, ' ');

	if (point && unit)
		memmove(point, unit, strlen(unit) + 1);
	return figure;
}

/* A wide spread gets a bar for each power of ten, and the shortest share the first bar. */
static void print_histogram(struct printout *printout, const struct latency *latency)
{
	size_t first = 0, last = LATENCY_BINS - 2;
	uint64_t counts[BARS_ON_SCREEN] = { 0 }, most = 1;
	int label_width = 0;

	while (first < last && !latency->bins[first])
		first++;
	while (last > first && !latency->bins[last])
		last--;
	size_t step = last - first < BARS_ON_SCREEN ? 1 : 3, top = roundup(last, step);
	size_t bars = MIN((top - first) / step + 1, BARS_ON_SCREEN);

	/* Bar 0 has the longest, and ends at the bin `top`. */
	for (size_t bin = 0; bin <= top; bin++)
		counts[MIN((top - bin) / step, bars - 1)] += latency->bins[bin];
	for (size_t bar = 0; bar < bars; bar++) {
		most = MAX(most, counts[bar]);
		label_width = MAX(label_width,
		                  (int)strlen(figure_bound(printout, top - bar * step).text));
	}
	for (size_t bar = bars; bar--;) {
		size_t width = (size_t)((double)counts[bar] / (double)most * (BAR_WIDTH - 1)) + 1;

		text_printf(&printout->text, "  under %*s  %*s%s", label_width,
		            figure_bound(printout, top - bar * step).text,
		            (int)strlen(figure_count(most).text), figure_count(counts[bar]).text,
		            counts[bar] ? "  " : "");
		text_fill(&printout->text, '#', counts[bar] ? width : 0);
		text_putc(&printout->text, '\n');
	}
}

static void describe_noise(const struct printout *printout, const struct noise *noise,
                           struct text *out)
{
	text_printf(out, ": the timer was %s late", length(printout, noise->timer).text);
	if (noise->interrupts)
		text_printf(out, ", interrupts took %s", length(printout, noise->interrupts).text);
	if (noise->pid)
		text_printf(out, ", and other tasks %s (%s-%d %s)",
		            length(printout, noise->tasks).text, noise->comm, noise->pid,
		            length(printout, noise->longest).text);
	else if (noise->has_tasks)
		text_puts(out, ", and no other task ran");
	else if (!noise->interrupts)
		text_puts(out, ", and no osnoise event accounts for the rest");
}

static void describe_case(const struct printout *printout, const struct latency_case *worst,
                          struct text *out)
{
	const struct ftd_span *span = &worst->span;
	const struct holder *holder = &worst->holder;

	/* The name of a sample is only its CPU. */
	const char *name = starts_with(span->name, "CPU ") && worst->kind->unit ? "" : span->name;

	put_short_name(out, name);
	if (!worst->kind->is_task_state)
		text_printf(out, "%s%.15s-%d", *name ? " in " : "in ", span->comm, span->pid);
	text_printf(out, " on CPU %u", span->cpu);
	if (worst->error)
		text_printf(out, ", failed with %s",
		            failure_name(printout->capture, worst->error).text);
	if (span->fate == FTD_SPAN_OPEN)
		text_puts(out, ", still open");
	if (worst->noise.timer)
		describe_noise(printout, &worst->noise, out);
	if (!worst->has_holder)
		return;
	if (holder->pid)
		text_printf(out, ", behind %.15s-%d", holder->comm, holder->pid);
	else
		text_puts(out,
		          holder->cpu == span->cpu ? ", which was idle" : ", while nothing ran");
	if (holder->cpu != span->cpu)
		text_printf(out, " on CPU %u", holder->cpu);
	text_printf(out, " for %s", length(printout, holder->time).text);
}

static void print_selection(struct printout *printout, const struct latency_case *worst, int indent)
{
	const struct ftd_span *span = &worst->span;
	struct text *out = &printout->text;
	size_t start = text_size(out);

	text_printf(out, "%*s--since %s --until %s", indent, "",
	            printout_time(printout, span->start).text,
	            printout_time(printout, worst->until).text);
	if (worst->kind->unit)
		text_printf(out, " --cpu %u", span->cpu);
	if (*worst->where &&
	    text_size(out) - start + strlen(" --where ''") + strlen(worst->where) > SCREEN_WIDTH)
		text_printf(out, " \\\n%*s", indent - 1, "");
	if (*worst->where)
		text_printf(out, " --where '%s'", worst->where);
	text_putc(out, '\n');
}

static void print_cases(struct printout *printout, const case_list *cases, size_t screenful)
{
	size_t rows = printout_rows(printout, cases->count, screenful);
	int width = 0;

	for (size_t i = 0; i < rows; i++)
		width = MAX(width,
		            (int)strlen(length(printout, cases->items[i].span.duration).text));
	for (size_t i = 0; i < rows; i++) {
		const struct latency_case *worst = &cases->items[i];

		text_printf(&printout->words, "%*s  ", width,
		            length(printout, worst->span.duration).text);
		describe_case(printout, worst, &printout->words);
		printout_end_paragraph(printout, (size_t)width + 2, i ? COLOR_NONE : COLOR_WORST);
		print_selection(printout, worst, width + 2);
	}
}

/* Those that were slow, failed or never ended say more than a histogram. */
static void print_requests(struct printout *printout, const struct latency *latency)
{
	const case_list *failed = &latency->worst_failed, *open = &latency->oldest_open;
	size_t slow = printout_rows(printout, latency->worst.count,
	                            WORST_ON_SCREEN + 1U - (failed->count > 0) - (open->count > 0)),
	       shown = 0;

	print_cases(printout, &latency->worst, slow);
	for (size_t i = 0; i < slow; i++)
		shown += latency->worst.items[i].error != 0;
	if (shown < failed->count)
		print_cases(printout,
		            &(case_list){ .items = failed->items + shown,
		                          .count = failed->count - shown },
		            1);
	print_cases(printout, open, 1);
}

static void print_unmeasured(struct printout *printout, const struct latency *latency,
                             enum ftd_span_fate first)
{
	static const char *const reasons[] = {
		[FTD_SPAN_OPEN] = "still open",
		[FTD_SPAN_VOID] = "void for lack of records",
		[FTD_SPAN_NO_BEGIN] = "with no beginning",
		[FTD_SPAN_NO_END] = "with no end",
		[FTD_SPAN_EXITED] = "ended by their task's exit",
	};
	struct text *out = &printout->words;

	for (size_t fate = first; fate < ARRAY_SIZE(reasons); fate++) {
		if (!latency->fates[fate])
			continue;
		text_printf(out, "%s%s %s", text_size(out) ? ", " : "Not measured: ",
		            figure_count(latency->fates[fate]).text, reasons[fate]);
		if (fate == FTD_SPAN_OPEN)
			text_printf(out, " (for up to %s)",
			            length(printout, latency->longest_open).text);
	}
	if (text_size(out))
		printout_note(printout, ".");
}

static void print_kind(struct printout *printout, struct latency *latency)
{
	const char *title = latency->kind->plural;
	struct spread *all = &latency->all;

	if (!all->count) {
		printout_paragraph(printout, 2, "%s: none could be measured.", title);
	} else {
		printout_paragraph(printout, 2, "%s: %s measured; median %s, p99 %s, max %s", title,
		                   figure_count(all->count).text,
		                   length(printout, spread_percentile(all, 50)).text,
		                   length(printout, spread_percentile(all, 99)).text,
		                   length(printout, all->most).text);
		text_putc(&printout->text, '\n');
		print_groups(printout, latency);
		if (latency->failed)
			print_failures(printout, latency);
		if (latency->locks.count)
			print_costliest_lock(printout, latency);
		text_putc(&printout->text, '\n');
	}
	if (latency->kind->is_request) {
		print_requests(printout, latency);
	} else if (all->count) {
		print_histogram(printout, latency);
		text_putc(&printout->text, '\n');
		print_cases(printout, &latency->worst,
		            latency->kind->has_address ? 2 : WORST_ON_SCREEN);
	}
	print_unmeasured(printout, latency, FTD_SPAN_OPEN);
}

static void print_open_spans(struct printout *printout, const struct latency *latency)
{
	const struct count *count = &latency->whole->open;

	printout_paragraph(printout, 2, "%s: %s never ended, and %s did", latency->kind->plural,
	                   figure_count(latency->fates[FTD_SPAN_OPEN]).text,
	                   figure_count(latency->all.count).text);
	if (count->left_out)
		printout_paragraph(printout, 2, "Left out, for lack of a field: %s",
		                   figure_count(count->left_out).text);
	if (count->counted) {
		text_putc(&printout->text, '\n');
		print_count_groups(printout, count, OPEN_GROUPS_ON_SCREEN);
		text_putc(&printout->text, '\n');
	}
	print_cases(printout, &latency->oldest_open, 2);
	print_unmeasured(printout, latency, FTD_SPAN_VOID);
	if (latency->kind->id == FTD_SPAN_ALLOC && latency->fates[FTD_SPAN_NO_END])
		printout_paragraph(
			printout, 2,
			"Those with no end were freed without a record, as in bulk, so some of the open ones may be too.");
}

/* What never ended has no place among the figures, and may be the worst of all. */
static void print_longest_open(struct printout *printout, struct latency *latencies, size_t count)
{
	struct text *out = &printout->words;

	for (size_t i = 0; i < count; i++) {
		if (latencies[i].longest_open > latencies[i].all.most)
			text_printf(out, "%s %s %s",
			            text_size(out) ? ","
			                           : "Still open, and longer than any measured:",
			            latencies[i].kind->name,
			            length(printout, latencies[i].longest_open).text);
	}
	if (text_size(out))
		printout_paragraph(printout, 2, ". With a kind, --open shows them.");
}

static void print_overview(struct printout *printout, struct latency *latencies, size_t count)
{
	struct table table = { .printout = printout,
		               .headings = { "kind", ">count", ">total", ">median", ">p99", ">max",
		                             "worst" } };
	uint64_t voided = 0;

	FOR_EACH_OF(struct latency, latency, latencies, count) {
		table_string(&table, latency->kind->name);
		add_spread(&table, &latency->all);
		table_string(&table, latency->worst.count ? latency->worst.items->span.name : "");
		voided |= latency->fates[FTD_SPAN_VOID];
	}
	table_finish(&table, 0, NULL);
	print_longest_open(printout, latencies, count);
	if (!printout->capture->facts->clock_is_ns)
		printout_paragraph(printout, 0, "Durations are counts of the clock.");
	if (voided)
		printout_paragraph(
			printout, 0,
			"Spans that cross a loss or damage are left out; each kind's own answer counts them.");
}

void print_latency(struct printout *printout, struct latencies *latencies)
{
	if (latencies->question->open)
		print_open_spans(printout, latencies->kinds);
	else if (latency_asks_for_all(latencies->question))
		print_overview(printout, latencies->kinds, latencies->count);
	else
		print_kind(printout, latencies->kinds);
}
