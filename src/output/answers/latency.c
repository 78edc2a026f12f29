/* The answer to FTD_ASK_LATENCY: reading it, and writing it as JSON or CSV. */
#include "base/escape.h"
#include "output/answers/latency_text.h"
#include "output/answers/reading.h"
#include "output/csv_cell.h"

#define WORST_IN_JSON 10

struct survey {
	struct printout printout;
	struct spans *spans;
	struct latency *latencies;
	size_t count;
	bool is_overview;
	bool streams_rows; /* of CSV, one for each span as it ends */
};

static void survey_free(struct survey *survey)
{
	spans_free(&survey->spans);
	for (size_t i = 0; i < survey->count; i++)
		latency_free(&survey->latencies[i]);
	free(survey->latencies);
	printout_free(&survey->printout);
}

/* ---- CSV ---- */

#define CASE_HEADINGS                                                                              \
	"start,duration,cpu,pid,comm,name,id,result,error,waker,holder_pid,holder_comm,holder_time\n"

static bool has_result(const struct ftd_span *span)
{
	return (span->kind == FTD_SPAN_SYSCALL && !ends_with(span->name, "sigreturn")) ||
	       span->kind == FTD_SPAN_BLOCK;
}

static void put_case_row(struct printout *printout, const struct latency_case *row)
{
	const struct ftd_span *span = &row->span;
	struct text *out = &printout->text;

	text_printf(out, "%ju,%ju,%u,%d,", (uintmax_t)span->start, (uintmax_t)span->duration,
	            span->cpu, span->pid);
	put_csv_cell(out, view_of(span->comm));
	text_putc(out, ',');
	put_csv_cell(out, view_of(span->name));
	text_putc(out, ',');
	if (span->kind >= FTD_SPAN_SYSCALL && span->kind != FTD_SPAN_MARKER &&
	    span->kind != FTD_SPAN_CUSTOM)
		text_decimal(out, span->id);
	text_putc(out, ',');
	if (has_result(span))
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

static void put_overview_rows(struct printout *printout, struct latency **latencies, size_t count)
{
	text_puts(&printout->text, "name,count,total,p50,p99,max\n");
	for (size_t i = 0; i < count; i++) {
		struct spread *all = &latencies[i]->all;

		text_printf(&printout->text,
		            all->count ? "%s,%ju,%ju,%ju,%ju,%ju\n" : "%s,%ju,%ju,,,\n",
		            latencies[i]->kind->name, (uintmax_t)all->count, (uintmax_t)all->total,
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
	if (has_result(span))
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
static void put_overview_json(struct printout *printout, struct latency **latencies, size_t count)
{
	struct text *out = &printout->text;
	uint64_t measured = 0;

	text_puts(out, "{\"groups\":[");
	for (size_t i = 0; i < count; i++) {
		open_named(out, i, latencies[i]->kind->name);
		put_spread(out, &latencies[i]->all);
		put_unmeasured(out, latencies[i]);
		text_putc(out, '}');
		measured += latencies[i]->all.count;
	}
	text_puts(out, "],\n\"worst\":[");
	for (size_t i = 0, index = 0; i < count; i++) {
		if (latencies[i]->worst.count)
			put_case(printout, index++, latencies[i], latencies[i]->worst.items);
	}
	text_printf(out, "],\n\"count\":%ju}\n", (uintmax_t)measured);
}

/* ---- Reading ---- */

static void take_span(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct survey *survey = context;
	const struct model *model = spans_model(survey->spans);
	struct latency_case row;
	char room[TASK_NAME_SIZE];

	(void)record;
	if (!spans_picks(survey->spans, span))
		return;
	for (size_t i = 0; i < survey->count; i++) {
		if (latency_includes(survey->latencies[i].kind, span))
			latency_add(&survey->latencies[i], model, span);
	}
	if (survey->streams_rows && span->fate == FTD_SPAN_WHOLE &&
	    latency_includes(survey->latencies->kind, span)) {
		latency_describe(&row, model, span, room);
		put_case_row(&survey->printout, &row);
	}
}

static bool choose_kinds(struct survey *survey, struct write_job *job)
{
	const struct ftd_question *question = job->question;
	enum ftd_output output = job->options.output;
	bool is_custom = question->begin || question->end || question->key;

	if (is_custom && question->kind)
		return error_set(&job->error, FTD_ERR_USAGE,
		                 "ask for the kind '%.100s', or for your own with " OPTION(
					 begin) " and " OPTION(end) ", but not for both",
		                 question->kind);
	const struct latency_kind *kinds = is_custom ? &custom_latency
	                                   : question->kind
	                                           ? latency_kind_find(question->kind, &job->error)
	                                           : latency_kinds;

	if (!kinds)
		return false;
	survey->is_overview = !is_custom && !question->kind;
	survey->streams_rows = output == FTD_OUTPUT_CSV && !survey->is_overview && !question->top;
	size_t count = survey->is_overview ? latency_kind_count : 1;
	size_t worst = survey->is_overview         ? 1
	               : question->top             ? question->top
	               : output == FTD_OUTPUT_TEXT ? WORST_ON_SCREEN
	               : output == FTD_OUTPUT_JSON ? WORST_IN_JSON
	                                           : 0;

	survey->latencies = calloc(count, sizeof(*survey->latencies));
	if (!survey->latencies)
		return error_no_memory(&job->error);
	for (; survey->count < count; survey->count++)
		survey->latencies[survey->count] = (struct latency){
			.kind = &kinds[survey->count],
			.has_groups = !survey->is_overview && output != FTD_OUTPUT_CSV,
			.worst_limit = worst,
		};
	return true;
}

static bool read_spans(struct survey *survey, struct write_job *job)
{
	const struct ftd_question *question = job->question;
	struct span_watcher watcher = { .threads = job->options.threads,
		                        .context = survey,
		                        .end = take_span };

	for (size_t i = 0; i < survey->count; i++)
		watcher.kinds |= survey->latencies[i].kind->spans;
	survey->spans = spans_new(job->capture, job->selection, &watcher, &job->error);
	if (!survey->spans ||
	    (survey->latencies->kind == &custom_latency &&
	     !spans_add_custom(survey->spans, question->begin, question->end, question->key,
	                       &job->error)) ||
	    !answer_read(job, survey->spans, UINT64_MAX, NULL, NULL) ||
	    !spans_finish(survey->spans, &job->error))
		return false;
	for (size_t i = 0; i < survey->count; i++) {
		if (!latency_sort(&survey->latencies[i]))
			return error_no_memory(&job->error);
	}
	return !survey->printout.failed && job_check_outcome(job);
}

static bool write_overview(struct survey *survey, struct write_job *job)
{
	struct latency *recorded[FTD_SPAN_CUSTOM];
	size_t count = 0;

	for (size_t i = 0; i < survey->count; i++) {
		if (latency_is_recorded(survey->latencies[i].kind, spans_model(survey->spans)))
			recorded[count++] = &survey->latencies[i];
	}
	if (!count)
		return error_set(
			&job->error, FTD_ERR_INPUT,
			"%s has no pair of events that latency knows; enable sched:sched_switch and sched:sched_waking, or raw_syscalls, irq, workqueue, timer or block, or name your own with " OPTION(
				begin) " and " OPTION(end),
			job->capture->contents.path);
	if (job->options.output == FTD_OUTPUT_TEXT)
		print_latency_overview(&survey->printout, recorded, count);
	else if (job->options.output == FTD_OUTPUT_JSON)
		put_overview_json(&survey->printout, recorded, count);
	else
		put_overview_rows(&survey->printout, recorded, count);
	return true;
}

static bool refuse_unrecorded(struct write_job *job, const struct latency_kind *kind,
                              const struct model *model)
{
	const char *path = job->capture->contents.path;

	if (kind == &custom_latency)
		return error_set(
			&job->error, FTD_ERR_INPUT, "%s has no record of %s; enable it", path,
			model->begun & kind->spans ? job->question->end : job->question->begin);
	return error_set(&job->error, FTD_ERR_INPUT,
	                 "%s lacks the events that begin and end %s; enable %s", path, kind->plural,
	                 kind->events);
}

static bool write_kind(struct survey *survey, struct write_job *job)
{
	const struct model *model = spans_model(survey->spans);
	struct latency *latency = survey->latencies;
	struct printout *printout = &survey->printout;

	if (!latency_is_recorded(latency->kind, model))
		return refuse_unrecorded(job, latency->kind, model);
	if (latency->kind->spans & ~model->begun)
		contents_warn(
			capture_contents(job->capture),
			"no wake-up is recorded, so only waits after preemption are measured; enable sched:sched_waking");
	if (job->options.output == FTD_OUTPUT_TEXT)
		print_latency(printout, latency, latency->kind->plural);
	else if (job->options.output == FTD_OUTPUT_JSON)
		put_json(printout, latency);
	for (size_t i = 0; job->options.output == FTD_OUTPUT_CSV && i < latency->worst.count; i++)
		put_case_row(printout, &latency->worst.items[i]);
	return true;
}

bool write_latency(struct write_job *job)
{
	CLEANUP(survey_free) struct survey survey = { 0 };

	if (!choose_kinds(&survey, job) || !printout_open(&survey.printout, job))
		return false;
	if (job->options.output == FTD_OUTPUT_CSV && !survey.is_overview)
		text_puts(&survey.printout.text, CASE_HEADINGS);
	return read_spans(&survey, job) &&
	       (survey.is_overview ? write_overview(&survey, job) : write_kind(&survey, job)) &&
	       printout_finish(&survey.printout);
}
