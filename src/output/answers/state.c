/* The answer to FTD_ASK_STATE: finding its moment, and writing it as JSON or CSV. */
#include "base/escape.h"
#include "output/answers/reading.h"
#include "output/answers/state_text.h"
#include "output/csv_cell.h"
#include "stream/index.h"
#include "stream/select/times.h"
#include "text/marks.h"

/* ---- JSON ---- */

static void put_string(struct text *out, const char *key, const char *value)
{
	text_printf(out, ",\"%s\":", key);
	put_json_string(out, view_of(value));
}

static void put_time(struct text *out, const char *key, bool is_known, uint64_t time)
{
	text_printf(out, ",\"%s\":", key);
	if (is_known)
		text_decimal(out, time);
	else
		text_puts(out, "null");
}

static void put_identity(struct text *out, const struct traced_task *task)
{
	if (!task) {
		text_puts(out, "\"pid\":null,\"comm\":null");
		return;
	}
	text_printf(out, "\"pid\":%d", task->pid);
	put_string(out, "comm", task->comm);
	if (task->priority != UNKNOWN_PRIORITY)
		text_printf(out, ",\"priority\":%d", task->priority);
}

static void put_open_span(struct text *out, const struct ftd_span *span)
{
	text_printf(out, "{\"since\":%ju", (uintmax_t)span->start);
	put_string(out, "name", span->name);
	text_putc(out, '}');
}

static void put_nest(struct printout *printout, const struct ftd_span *span)
{
	if (span->parent) {
		put_nest(printout, span->parent);
		text_putc(&printout->text, ',');
	}
	put_open_span(&printout->text, span);
	printout_spill(printout);
}

/* The outermost comes first. */
static void put_stack(struct printout *printout, const char *key, const struct ftd_span *innermost)
{
	text_printf(&printout->text, ",\"%s\":[", key);
	if (innermost)
		put_nest(printout, innermost);
	text_putc(&printout->text, ']');
}

static void put_cpu(struct printout *printout, const struct cpu_state *row)
{
	const struct traced_cpu *cpu = row->cpu;
	struct text *out = &printout->text;

	text_printf(out, "{\"cpu\":%u,", cpu->number);
	put_identity(out, row->task);
	put_time(out, "since", row->run, row->run ? row->run->start : 0);
	if (row->began_earlier)
		text_puts(out, ",\"began_earlier\":true");
	if (cpu->blind_lanes)
		put_string(out, "missing", cpu->loss ? loss_name(cpu->loss) : "damage");
	put_stack(printout, "interrupts", row->handler);
	put_time(out, "last_time", cpu->last_event, cpu->last_time);
	if (cpu->last_event)
		put_string(out, "last_event", cpu->last_event->name);
	text_putc(out, '}');
}

static void put_wait(struct text *out, const struct task_state *row)
{
	if (row->wait->kind == FTD_SPAN_WAKEUP) {
		text_printf(out, ",\"waker\":{\"pid\":%d", row->wait->waker);
		put_string(out, "comm", row->task->waker_comm);
		text_printf(out, ",\"interrupt\":%s}",
		            row->task->woken_by_interrupt ? "true" : "false");
	}
	if (row->behind) {
		text_puts(out, ",\"behind\":{");
		put_identity(out, row->behind);
		text_putc(out, '}');
	}
}

static void put_task(struct printout *printout, const struct task_state *row)
{
	struct text *out = &printout->text;

	text_putc(out, '{');
	put_identity(out, row->task);
	put_string(out, "state", condition_name(row->condition));
	put_time(out, "since", row->condition, row->since);
	text_printf(out, ",\"cpu\":%u", row->cpu);
	if (row->began_earlier)
		text_puts(out, ",\"began_earlier\":true");
	if (row->last_condition) {
		put_string(out, "last_state", condition_name(row->last_condition));
		put_time(out, "last_since", true, row->since);
	}
	if (row->wait)
		put_wait(out, row);
	if (row->syscall) {
		text_puts(out, ",\"syscall\":");
		put_open_span(out, row->syscall);
	}
	if (row->work) {
		text_puts(out, ",\"work\":");
		put_open_span(out, row->work);
	}
	put_stack(printout, "markers", row->marker);
	put_stack(printout, "calls", row->call);
	text_putc(out, '}');
}

static void put_request(struct text *out, const struct ftd_span *request)
{
	text_printf(out, "{\"since\":%ju,\"sector\":%ju,\"cpu\":%u,\"pid\":%d",
	            (uintmax_t)request->start, (uintmax_t)request->id, request->cpu, request->pid);
	put_string(out, "comm", request->comm);
	put_string(out, "name", request->name);
	text_putc(out, '}');
}

static void next_item(struct printout *printout, size_t index)
{
	printout_spill(printout);
	text_puts(&printout->text, index ? ",\n" : "\n");
}

static void put_json(struct printout *printout, const struct state *state)
{
	const struct ftd_crash *crash = printout->job->capture->contents.crash;
	struct text *out = &printout->text;

	text_printf(out, "{\"time\":%ju", (uintmax_t)state->time);
	if (crash && *crash->message)
		put_string(out, "panic", crash->message);
	text_puts(out, ",\"cpus\":[");
	for (size_t i = 0; i < state->cpus.count; i++) {
		next_item(printout, i);
		put_cpu(printout, &state->cpus.items[i]);
	}
	text_puts(out, "],\n\"tasks\":[");
	for (size_t i = 0; i < printout_rows(printout, state->tasks.count, 0); i++) {
		next_item(printout, i);
		put_task(printout, &state->tasks.items[i]);
	}
	text_puts(out, "],\n\"requests\":[");
	for (size_t i = 0; i < printout_rows(printout, state->requests.count, 0); i++) {
		next_item(printout, i);
		put_request(out, &state->requests.items[i]);
	}
	text_puts(out, "]}\n");
}

/* ---- CSV ---- */

static void put_folded(struct text *out, const struct ftd_span *span)
{
	if (span->parent) {
		put_folded(out, span->parent);
		text_putc(out, ';');
	}
	text_puts(out, span->name);
}

static void put_task_row(struct text *out, const struct task_state *row)
{
	const struct ftd_span *inside[] = { row->syscall, row->work, row->marker, row->call };

	text_printf(out, "%d,", row->task->pid);
	put_csv_cell(out, view_of(row->task->comm));
	text_printf(out, ",%s,", condition_name(row->condition));
	if (row->condition)
		text_decimal(out, row->since);
	text_printf(out, ",%u,", row->cpu);
	if (row->task->priority != UNKNOWN_PRIORITY)
		text_signed(out, row->task->priority);
	text_putc(out, ',');
	if (row->wait && row->wait->kind == FTD_SPAN_WAKEUP)
		text_signed(out, row->wait->waker);
	text_putc(out, ',');
	if (row->behind)
		text_signed(out, row->behind->pid);
	for (size_t i = 0; i < ARRAY_SIZE(inside); i++) {
		text_putc(out, ',');
		char *start = out->at;

		if (inside[i])
			put_folded(out, inside[i]);
		csv_end_cell(out, start);
	}
	text_putc(out, '\n');
}

static void put_csv(struct printout *printout, const struct state *state)
{
	text_puts(&printout->text,
	          "pid,comm,state,since,cpu,priority,waker,behind,syscall,work,markers,calls\n");
	for (size_t i = 0; i < printout_rows(printout, state->tasks.count, 0); i++) {
		put_task_row(&printout->text, &state->tasks.items[i]);
		printout_spill(printout);
	}
}

/* ---- Reading ---- */

static bool has_every_buffer_filled(const struct ftd_capture *capture)
{
	for (size_t i = 0; i < cpu_count(capture); i++) {
		if (!cpu_at(capture, i)->about.dropped)
			return false;
	}
	return cpu_count(capture);
}

/* Nothing is known at the end if every buffer is full, so it is then the last moment when none was.
 */
static bool find_moment(struct write_job *job, struct state *state, struct period *moment)
{
	struct period whole, common;

	if (job->question->at)
		return parse_time(job->capture, job->question->at, job->options.text_flags, moment,
		                  &job->error);
	moment->first = moment->last = job->selection ? job->selection->times.last : UINT64_MAX;
	if (moment->last != UINT64_MAX || !has_every_buffer_filled(job->capture))
		return true;
	if (!find_periods(job->capture, &whole, &common, &job->error))
		return false;
	state->is_first_fill = period_has(whole, common.last);
	if (state->is_first_fill)
		moment->first = moment->last = common.last;
	return true;
}

static bool check_answerable(struct write_job *job, const struct spans *spans)
{
	const char *path = job->capture->contents.path;

	if (!job->summary.records && spans_has_more(spans))
		return error_set(&job->error, FTD_ERR_USAGE,
		                 "%s has no record that early; 'ftdecode info' shows its period",
		                 path);
	if (spans_model(spans)->begun & ~FTD_SPAN_BIT(FTD_SPAN_WAKEUP))
		return true;
	return job_check_outcome(job) &&
	       error_set(
		       &job->error, FTD_ERR_INPUT,
		       "%s has no record%s that shows what tasks do; enable sched:sched_switch and sched:sched_waking",
		       path, spans_has_more(spans) ? " up to that time" : "");
}

bool write_state(struct write_job *job)
{
	const struct spans_options options = { .selection = job->selection,
		                               .threads = job->options.threads };
	CLEANUP(printout_free) struct printout printout = { 0 };
	CLEANUP(spans_free) struct spans *spans = NULL;
	CLEANUP(state_free) struct state state = { 0 };
	struct period moment;

	if (!find_moment(job, &state, &moment) || !printout_open(&printout, job) ||
	    !(spans = spans_new(job->capture, &options, &job->error)) ||
	    !state_watch(spans, &job->error) || !answer_read(job, spans, moment.last, NULL, NULL) ||
	    !spans_check(spans, &job->error) || !check_answerable(job, spans))
		return false;
	const struct model *model = spans_model(spans);

	/* Nothing is known of the time after the last record. */
	state.time =
		MAX(spans_time(spans),
	            spans_has_more(spans) ? moment.last - (moment.last - moment.first) / 2 : 0);
	if (!state_take(&state, spans))
		return error_no_memory(&job->error);
	if (job->options.output == FTD_OUTPUT_TEXT)
		print_state(&printout, &state, model);
	else if (job->options.output == FTD_OUTPUT_JSON)
		put_json(&printout, &state);
	else
		put_csv(&printout, &state);
	return printout_finish(&printout);
}
