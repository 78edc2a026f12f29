/* The answer to FTD_ASK_LATENCY: reading it, and writing it as JSON or CSV. */
#include "base/escape.h"
#include "output/answers/latency_text.h"
#include "output/answers/reading.h"
#include "output/csv_cell.h"

#define WORST_IN_JSON 10

/* ---- CSV ---- */

#define CASE_HEADINGS                                                                              \
	"start,duration,cpu,pid,comm,name,id,result,error,waker,holder_pid,holder_comm,holder_time\n"

static void put_case_row(void *context, const struct latency_case *row)
{
	struct printout *printout = context;
	const struct ftd_span *span = &row->span;
	struct text *out = &printout->text;

	text_printf(out, "%ju,%ju,%u,%d,", (uintmax_t)span->start, (uintmax_t)span->duration,
	            span->cpu, span->pid);
	put_csv_cell(out, view_of(span->comm));
	text_putc(out, ',');
	put_csv_cell(out, view_of(span->name));
	text_putc(out, ',');
	if (row->has_id)
		text_decimal(out, span->id);
	text_putc(out, ',');
	if (row->has_result)
		text_signed(out, span->result);
	text_putc(out, ',');
	text_puts(out, row->error ? figure_error(row->error).text : "");
	text_putc(out, ',');
	if (span->waker >= 0)
		text_signed(out, span->waker);
	if (row->has_holder) {
		text_printf(out, ",%d,", row->holder.pid);
		put_csv_cell(out, view_of(row->holder.comm));
		text_printf(out, ",%ju\n", (uintmax_t)row->holder.time);
	} else {
		text_puts(out, ",,,\n");
	}
	printout_spill(printout);
}

static void put_overview_rows(struct printout *printout, struct latency *latencies, size_t count)
{
	text_puts(&printout->text, "name,count,total,p50,p99,max\n");
	for (size_t i = 0; i < count; i++) {
		struct spread *all = &latencies[i].all;

		text_printf(&printout->text,
		            all->count ? "%s,%ju,%ju,%ju,%ju,%ju\n" : "%s,%ju,%ju,,,\n",
		            latencies[i].kind->name, (uintmax_t)all->count, (uintmax_t)all->total,
		            (uintmax_t)spread_percentile(all, 50),
		            (uintmax_t)spread_percentile(all, 99), (uintmax_t)all->most);
	}
}

/* ---- JSON ---- */

static void put_spread(struct text *out, struct spread *spread)
{
	if (!spread->count) {
		text_puts(out, "\"count\":0,\"total\":0,\"p50\":null,\"p99\":null,\"max\":null");
		return;
	}
	text_printf(out, "\"count\":%ju,\"total\":%ju,\"p50\":%ju,\"p99\":%ju,\"max\":%ju",
	            (uintmax_t)spread->count, (uintmax_t)spread->total,
	            (uintmax_t)spread_percentile(spread, 50),
	            (uintmax_t)spread_percentile(spread, 99), (uintmax_t)spread->most);
}

static void open_named(struct text *out, size_t index, const char *name)
{
	text_puts(out, index ? ",\n{\"name\":" : "\n{\"name\":");
	put_json_string(out, view_of(name));
	text_putc(out, ',');
}

static void put_unmeasured(struct text *out, const struct latency *latency)
{
	const uint64_t *fates = latency->fates;

	text_printf(out,
	            ",\"open\":%ju,\"void\":%ju,\"no_begin\":%ju,\"no_end\":%ju,\"exited\":%ju",
	            (uintmax_t)fates[FTD_SPAN_OPEN], (uintmax_t)fates[FTD_SPAN_VOID],
	            (uintmax_t)fates[FTD_SPAN_NO_BEGIN], (uintmax_t)fates[FTD_SPAN_NO_END],
	            (uintmax_t)fates[FTD_SPAN_EXITED]);
}

static void put_case(struct printout *printout, size_t index, const struct latency *latency,
                     const struct latency_case *worst)
{
	const struct ftd_span *span = &worst->span;
	struct text *out = &printout->text;

	open_named(out, index, span->name);
	text_printf(out, "\"kind\":\"%s\",", latency->kind->name);
	text_printf(out, "\"start\":%ju,\"duration\":%ju,\"cpu\":%u,\"pid\":%d,\"comm\":",
	            (uintmax_t)span->start, (uintmax_t)span->duration, span->cpu, span->pid);
	put_json_string(out, view_of(span->comm));
	if (worst->has_result)
		text_printf(out, ",\"result\":%jd", (intmax_t)span->result);
	if (worst->error)
		text_printf(out, ",\"error\":\"%s\"", figure_error(worst->error).text);
	if (span->waker >= 0)
		text_printf(out, ",\"waker\":%d", span->waker);
	if (worst->has_holder) {
		text_printf(out, ",\"holder\":{\"cpu\":%u,\"pid\":%d,\"time\":%ju,\"comm\":",
		            worst->holder.cpu, worst->holder.pid, (uintmax_t)worst->holder.time);
		put_json_string(out, view_of(worst->holder.comm));
		text_putc(out, '}');
	}
	text_printf(out, ",\"since\":\"%s\",\"until\":\"%s\"}",
	            printout_time(printout, span->start).text,
	            printout_time(printout, span->end).text);
	printout_spill(printout);
}

static void put_groups(struct printout *printout, struct latency *latency)
{
	struct latency_group *groups = latency->groups.map.items;
	const struct failure *failures = latency->failures.items;
	struct text *out = &printout->text;

	text_puts(out, ",\n\"groups\":[");
	for (size_t i = 0; i < printout_rows(printout, latency->groups.map.count, 0); i++) {
		open_named(out, i, groups[i].term.text.data);
		put_spread(out, &groups[i].spread);
		text_printf(out, ",\"failed\":%ju}", (uintmax_t)groups[i].failed);
		printout_spill(printout);
	}
	text_puts(out, "],\n\"failures\":[");
	for (size_t i = 0; i < printout_rows(printout, latency->failures.count, 0); i++) {
		open_named(out, i, failures[i].group);
		text_printf(out, "\"error\":\"%s\",\"errno\":%d,\"count\":%ju}",
		            figure_error(failures[i].number).text, failures[i].number,
		            (uintmax_t)failures[i].count);
		printout_spill(printout);
	}
	text_putc(out, ']');
}

static void put_json(struct printout *printout, struct latency *latency)
{
	struct text *out = &printout->text;

	text_printf(out, "{\"kind\":\"%s\",", latency->kind->name);
	put_spread(out, &latency->all);
	put_unmeasured(out, latency);
	put_groups(printout, latency);
	text_puts(out, ",\n\"histogram\":[");
	for (size_t bin = 0, count = 0; bin < LATENCY_BINS; bin++) {
		if (latency->bins[bin])
			text_printf(out, "%s{\"from\":%ju,\"below\":%ju,\"count\":%ju}",
			            count++ ? "," : "",
			            (uintmax_t)(bin ? latency_bound(bin - 1) : 0),
			            (uintmax_t)latency_bound(bin), (uintmax_t)latency->bins[bin]);
	}
	text_puts(out, "],\n\"worst\":[");
	for (size_t i = 0; i < latency->worst.count; i++)
		put_case(printout, i, latency, &latency->worst.items[i]);
	text_puts(out, "]}\n");
}

/* It has the keys of one kind's answer, with a group and a worst span for each kind. */
static void put_overview_json(struct printout *printout, struct latency *latencies, size_t count)
{
	struct text *out = &printout->text;
	uint64_t measured = 0;

	text_puts(out, "{\"groups\":[");
	for (size_t i = 0; i < count; i++) {
		open_named(out, i, latencies[i].kind->name);
		put_spread(out, &latencies[i].all);
		put_unmeasured(out, &latencies[i]);
		text_putc(out, '}');
		measured += latencies[i].all.count;
	}
	text_puts(out, "],\n\"worst\":[");
	for (size_t i = 0, index = 0; i < count; i++) {
		if (latencies[i].worst.count)
			put_case(printout, index++, &latencies[i], latencies[i].worst.items);
	}
	text_printf(out, "],\n\"count\":%ju}\n", (uintmax_t)measured);
}

static void put_answer(struct printout *printout, struct latencies *latencies)
{
	enum ftd_output output = printout->job->options.output;
	struct latency *first = latencies->kinds.items;
	size_t count = latencies->kinds.count;

	if (latency_asks_for_all(latencies->question)) {
		if (output == FTD_OUTPUT_TEXT)
			print_latency_overview(printout, first, count);
		else if (output == FTD_OUTPUT_JSON)
			put_overview_json(printout, first, count);
		else
			put_overview_rows(printout, first, count);
	} else if (output == FTD_OUTPUT_TEXT) {
		print_latency(printout, first, first->kind->plural);
	} else if (output == FTD_OUTPUT_JSON) {
		put_json(printout, first);
	} else {
		for (size_t i = 0; i < first->worst.count; i++)
			put_case_row(printout, &first->worst.items[i]);
	}
}

bool write_latency(struct write_job *job)
{
	const struct spans_options options = { .selection = job->selection,
		                               .threads = job->options.threads };
	enum ftd_output output = job->options.output;
	bool is_overview = latency_asks_for_all(job->question);
	bool has_case_rows = output == FTD_OUTPUT_CSV && !is_overview;
	CLEANUP(printout_free) struct printout printout = { 0 };
	CLEANUP(latencies_free)
	struct latencies latencies = {
		.question = job->question,
		.has_groups = !is_overview && output != FTD_OUTPUT_CSV,
		.worst_limit = is_overview                 ? 1
		               : job->question->top        ? job->question->top
		               : output == FTD_OUTPUT_TEXT ? WORST_ON_SCREEN
		               : output == FTD_OUTPUT_JSON ? WORST_IN_JSON
		                                           : 0,
		.each_case = has_case_rows && !job->question->top ? put_case_row : NULL,
		.context = &printout,
	};
	CLEANUP(spans_free) struct spans *spans = spans_new(job->capture, &options, &job->error);

	if (!spans || !latencies_watch(&latencies, spans, &job->error) ||
	    !printout_open(&printout, job))
		return false;
	if (has_case_rows)
		text_puts(&printout.text, CASE_HEADINGS);
	if (!answer_read(job, spans, UINT64_MAX, NULL, NULL) || !spans_finish(spans, &job->error) ||
	    printout.failed || !job_check_outcome(job) ||
	    !latencies_finish(&latencies, &job->error))
		return false;
	put_answer(&printout, &latencies);
	return printout_finish(&printout);
}
