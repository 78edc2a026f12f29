/* The answer to FTD_ASK_STATE: its JSON and CSV, and the pass that it needs. */
#include "output/answers/document.h"
#include "output/answers/printers.h"
#include "output/answers/reading.h"
#include "text/marks.h"

#define TASKS_ON_SCREEN 6
#define TASK_COLUMNS                                                                                \
	"pid,comm,state,since,cpu,priority,waker=waker.pid,behind=behind.pid,syscall=syscall.name," \
	"work=work.name,markers=markers.name,calls=calls.name,waits_in,since_wall_clock"

/* `task` is NULL if it is not known. */
static void put_identity(struct document *doc, const struct traced_task *task)
{
	doc_signed(if_known(doc, task), "pid", task ? task->pid : 0);
	doc_string(doc, "comm", task ? task->comm : NULL);
	if (task && task->priority != UNKNOWN_PRIORITY)
		doc_signed(doc, "priority", task->priority);
}

static void put_open_span(struct document *doc, const char *key, const struct ftd_span *span)
{
	doc_object(doc, key);
	doc_time(doc, "since", span->start);
	doc_string(doc, "name", span->name);
	doc_end(doc);
}

static void put_outermost_first(struct document *doc, const struct ftd_span *span)
{
	if (!span)
		return;
	put_outermost_first(doc, span->parent);
	put_open_span(doc, NULL, span);
}

static void put_stack(struct document *doc, const char *key, const struct ftd_span *innermost)
{
	doc_array(doc, key);
	put_outermost_first(doc, innermost);
	doc_end(doc);
}

static void put_cpu(struct document *doc, const struct cpu_state *row)
{
	const struct traced_cpu *cpu = row->cpu;

	doc_object(doc, NULL);
	doc_number(doc, "cpu", cpu->number);
	put_identity(doc, row->task);
	doc_time(if_known(doc, row->run), "since", row->run ? row->run->start : 0);
	if (row->began_earlier)
		doc_bool(doc, "began_earlier", true);
	if (cpu->blind_lanes)
		doc_string(doc, "missing",
		           cpu->loss         ? loss_name(cpu->loss)
		           : cpu->is_damaged ? "damage"
		                             : "gap");
	put_stack(doc, "interrupts", row->handler);
	doc_time(if_known(doc, cpu->last_event), "last_time", cpu->last_time);
	if (cpu->last_event)
		doc_string(doc, "last_event", cpu->last_event->name);
	doc_end(doc);
}

static void put_wait(struct document *doc, const struct task_state *row)
{
	if (row->wait->kind == FTD_SPAN_WAKEUP) {
		doc_object(doc, "waker");
		doc_signed(doc, "pid", row->wait->waker);
		doc_string(doc, "comm", row->task->waker_comm);
		doc_bool(doc, "interrupt", row->task->woken_by_interrupt);
		doc_end(doc);
	}
	if (row->behind) {
		doc_object(doc, "behind");
		put_identity(doc, row->behind);
		doc_end(doc);
	}
}

static void put_listed(struct document *doc, const struct listed_task *listed)
{
	struct stack_frame frame;

	doc_duration(if_known(doc, listed->elapsed), "elapsed", listed->elapsed);
	doc_array(doc, "stack");
	for (struct view stack = listed->stack; take_frame(&stack, &frame);)
		doc_text(doc, NULL, frame.text);
	doc_end(doc);
}

static void put_task(struct document *doc, const struct task_state *row)
{
	doc_object(doc, NULL);
	put_identity(doc, row->task);
	doc_string(doc, "state", condition_name(row->condition));
	doc_time(if_known(doc, row->condition && (row->since || !row->is_only_listed)), "since",
	         row->since);
	doc_number(doc, "cpu", row->cpu);
	if (row->began_earlier)
		doc_bool(doc, "began_earlier", true);
	if (row->last_condition) {
		doc_string(doc, "last_state", condition_name(row->last_condition));
		doc_time(doc, "last_since", row->since);
	}
	if (row->wait)
		put_wait(doc, row);
	if (row->syscall)
		put_open_span(doc, "syscall", row->syscall);
	/* Of work inside work, CSV names all and JSON the innermost. */
	if (doc_is_csv(doc))
		put_stack(doc, "work", row->work);
	else if (row->work)
		put_open_span(doc, "work", row->work);
	put_stack(doc, "markers", row->marker);
	put_stack(doc, "calls", row->call);
	if (row->stack)
		doc_string(doc, "waits_in", row->stack->text);
	if (row->listed)
		put_listed(doc, row->listed);
	doc_end(doc);
}

static void put_request(struct document *doc, const struct ftd_span *request)
{
	doc_object(doc, NULL);
	doc_time(doc, "since", request->start);
	doc_number(doc, "sector", request->id);
	doc_number(doc, "cpu", request->cpu);
	doc_signed(doc, "pid", request->pid);
	doc_string(doc, "comm", request->comm);
	doc_string(doc, "name", request->name);
	doc_end(doc);
}

static void put_state(struct document *doc, const struct state *state)
{
	doc_time(doc, "time", state->time);
	if (state->diagnosis->panic)
		doc_string(doc, "panic", state->diagnosis->panic);
	doc_rows(doc, "cpus", NULL);
	for (size_t i = 0; i < state->cpus.count; i++)
		put_cpu(doc, &state->cpus.items[i]);
	doc_end(doc);
	doc_rows(on_new_line(doc), "tasks", TASK_COLUMNS);
	for (size_t i = 0; i < state->tasks.count; i++)
		put_task(doc, &state->tasks.items[i]);
	doc_end(doc);
	doc_rows(on_new_line(doc), "requests", NULL);
	for (size_t i = 0; i < printout_rows(doc->printout, state->requests.count, 0); i++)
		put_request(doc, &state->requests.items[i]);
	doc_end(doc);
}

/* ---- Reading ---- */

static bool check_answerable(struct write_job *job, const struct spans *spans,
                             const struct state *state)
{
	const char *path = job->capture->contents.path;

	if (!job->summary.records && spans_has_more(spans))
		return error_set(&job->error, FTD_ERR_USAGE,
		                 "%s has no record that early; 'ftdecode info' shows its period",
		                 path);
	if (spans_model(spans)->begun & ~KIND(WAKEUP) || state->diagnosis->listed.tasks.count)
		return true;
	if (!job_check_outcome(job))
		return false;
	return error_set(
		&job->error, FTD_ERR_INPUT,
		"%s has no record%s that shows what tasks do; enable sched:sched_switch and sched:sched_waking",
		path, spans_has_more(spans) ? " up to that time" : "");
}

bool write_state(struct write_job *job, struct document *doc)
{
	CLEANUP(spans_free) struct spans *spans = NULL;
	CLEANUP(state_free) struct state state = { 0 };

	if (!state_find_moment(&state, job->capture, job->selection, job->question->at,
	                       job->options.text_flags, &job->error) ||
	    !(spans = answer_spans(job)) || !state_watch(&state, spans, &job->error) ||
	    !answer_read(job, spans, state.moment.last) || !spans_check(spans, &job->error) ||
	    !state_take(&state, spans, printout_rows(doc->printout, SIZE_MAX, TASKS_ON_SCREEN),
	                &job->error) ||
	    !check_answerable(job, spans, &state))
		return false;
	if (job->options.output == FTD_OUTPUT_TEXT)
		print_state(doc->printout, &state, spans_model(spans));
	else
		put_state(doc, &state);
	return true;
}
