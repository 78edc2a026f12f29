/* The answer to FTD_ASK_STATE: a finding and tables for the screen, or JSON or CSV. */
#include "analysis/state.h"
#include "output/answers/printers.h"

#define CPUS_ON_SCREEN 4
#define REQUESTS_ON_SCREEN 2
#define TASKS_ON_SCREEN 6
#define TASK_COLUMNS                                                                                \
	"pid,comm,state,since,cpu,priority,waker=waker.pid,behind=behind.pid,syscall=syscall.name," \
	"work=work.name,markers=markers.name,calls=calls.name,waits_in,since_wall_clock"

/* ---- Text ---- */

static struct figure age(const struct state *state, uint64_t since, bool began_earlier)
{
	struct figure length =
		figure_duration(state->spans->model.capture, state_age(state, since));

	return figure_printf("%s%s", began_earlier ? ">" : "", length.text);
}

static struct figure name_of(const struct traced_task *task)
{
	return task->pid ? figure_printf("%.15s-%d", task->comm, task->pid) : figure_printf("idle");
}

static void print_doubts(struct printout *printout, const struct state *state)
{
	const struct model *model = &state->spans->model;
	const struct traced_cpu *first = NULL;
	size_t blind = 0;

	FOR_EACH_OF(const struct traced_cpu, cpu, model->cpus, model->cpu_count) {
		blind += cpu->blind_lanes != 0;
		if (cpu->blind_lanes && (!first || cpu->last_time < first->last_time))
			first = cpu;
	}
	if (state->is_first_fill)
		printout_note(
			printout,
			"Every buffer filled up and dropped later records, so this is the moment when the first did, not the end.");
	if (state->is_first_stop)
		printout_note(
			printout,
			"The recording stopped one CPU after another, so this is the last moment that it has of all.");
	if (first) {
		text_printf(&printout->words, "CPU %u %s", first->number,
		            first->loss == FTD_LOSS_DROPPED
		                    ? "filled its buffer and dropped later records"
		                    : "lacks its records for this moment");
		if (blind > 1)
			text_printf(&printout->words, " (CPUs with records missing: %zu)", blind);
		text_puts(&printout->words, ", so only running tasks are known.");
		if (first->last_event)
			text_printf(&printout->words, " More is known with --at %s.",
			            printout_time(printout, first->last_time).text);
		printout_end_paragraph(printout, 2, COLOR_NOTE);
	}
	if (!model_has_switches(model))
		printout_note(
			printout,
			"Enable sched:sched_switch and sched:sched_waking to see which tasks run and wait.");
	else if (model_lacks_switches(model))
		printout_note(
			printout,
			"Only some tasks' switches are recorded, so who runs and waits is not known; trace all tasks, as 'perf record -a' does.");
	else if (model_endless_kinds(model) & SLEEPS)
		printout_note(
			printout,
			"No wake-up is recorded, so tasks that slept may be runnable; enable sched:sched_waking.");
}

static const char *why_unknown(const struct traced_cpu *cpu)
{
	if (!cpu->blind_lanes)
		return cpu->last_event ? "no switch seen" : "no records";
	if (cpu->loss)
		return cpu->loss == FTD_LOSS_DROPPED ? "buffer full" : "records lost";
	return cpu->is_damaged ? "damaged" : "not recorded";
}

static int compare_cpus(const void *a, const void *b)
{
	const struct cpu_state *first = a, *second = b;

	return first->suspicion != second->suspicion ? COMPARE(second->suspicion, first->suspicion)
	                                             : COMPARE(first->cpu, second->cpu);
}

static void print_cpus(struct printout *printout, struct state *state)
{
	struct table table = { printout,
		               .headings = { ">CPU", "task", ">for", "last record", ">ago" } };
	size_t rows = printout_rows(printout, state->cpus.count, CPUS_ON_SCREEN);

	LIST_SORT(&state->cpus, compare_cpus);
	FOR_EACH_OF(const struct cpu_state, row, state->cpus.items, rows) {
		const struct traced_cpu *cpu = row->cpu;

		table_printf(&table, "%u", cpu->number);
		if (!cpu->task)
			table_printf(&table, "? (%s)", why_unknown(cpu));
		else
			table_printf(&table, "%s%s%s", name_of(cpu->task).text,
			             row->handler ? " in " : "",
			             row->handler ? handler_title(row->handler).text : "");
		TABLE_CELLS(&table,
		            row->run ? age(state, row->run->is.start, row->run->began_unseen).text
		                     : "?",
		            cpu->last_event ? cpu->last_event->name : "-",
		            cpu->last_event ? age(state, cpu->last_time, false).text : "-");
	}
	table_finish(&table, state->cpus.count - rows, "CPUs");
}

/* How long it has been so. With no state, that is the time in the innermost of its spans. */
static struct figure length_of(const struct state *state, const struct task_state *row)
{
	uint64_t since = row->since;

	if (row->is_only_listed && row->listed->elapsed)
		return figure_duration(state->spans->model.capture, row->listed->elapsed);
	if (row->last_condition || (row->is_only_listed && !since))
		return figure_printf("?");
	for (enum inside in = 0; !row->condition && in < INSIDE_COUNT; in++)
		since = row->inside[in] ? row->inside[in]->start : since;
	return age(state, since, row->began_earlier);
}

/* The task in its way, and the innermost of each thing that it is in the middle of. */
static void put_where(struct text *out, const struct state *state, const struct task_state *row)
{
	if (row->last_condition)
		text_printf(out, "was %s %s ago", condition_name(row->last_condition),
		            age(state, row->since, false).text);
	if (row->behind && row->behind->pid)
		text_printf(out, "behind %s", name_of(row->behind).text);
	const char *lead = text_size(out) ? ", in " : "in ";

	for (enum inside in = 0; in < INSIDE_COUNT; in++) {
		const char *name = row->inside[in] ? row->inside[in]->name : NULL;
		const char *quote = in == IN_MARKER ? "\"" : "";

		if (!name && in == IN_CALL && row->stack && row->condition != CONDITION_RUNNABLE)
			name = row->stack->caller;
		if (!name)
			continue;
		text_printf(out, "%s%s", lead, quote);
		put_short_name(out, name);
		text_puts(out, quote);
		lead = " > ";
	}
}

static void print_state(struct printout *printout, struct state *state)
{
	struct table tasks = { printout, .headings = { "task", "state", ">for", ">CPU", "where" } };
	struct table requests = { printout, .headings = { "unfinished request", ">sector", ">for",
		                                          "issued by" } };
	size_t rows = printout_rows(printout, state->requests.count, REQUESTS_ON_SCREEN);

	if (state->diagnosis->count)
		print_finding(printout, state->diagnosis, 0);
	print_doubts(printout, state);
	text_printf(&printout->text, "%sAt %s:\n", state->diagnosis->count ? "\n" : "",
	            printout_time(printout, state->time).text);
	print_cpus(printout, state);
	for (size_t i = 0; i < state->tasks.count; i++) {
		struct task_state row = state_of_task(state, state->tasks.items[i].task);

		TABLE_CELLS(&tasks, name_of(row.task).text, condition_name(row.condition),
		            length_of(state, &row).text, figure_printf("%u", row.cpu).text);
		put_where(&printout->words, state, &row);
		table_end_cell(&tasks);
	}
	table_finish_below(&tasks, state->task_count - state->tasks.count, "tasks");
	FOR_EACH_OF(const struct ftd_span, request, state->requests.items, rows) {
		table_string(&requests, request->name);
		table_printf(&requests, "%ju", (uintmax_t)request->id);
		table_string(&requests, age(state, request->start, false).text);
		table_printf(&requests, "%.15s-%d", request->comm, request->pid);
	}
	table_finish_below(&requests, state->requests.count - rows, "requests");
}

/* ---- JSON and CSV ---- */

/* `task` is NULL if it is not known. */
static void put_identity(struct document *doc, const struct traced_task *task)
{
	doc_task(if_known(doc, task), task ? task->pid : 0, task ? task->comm : NULL);
	if (task && task->priority != UNKNOWN_PRIORITY)
		doc_signed(doc, "priority", task->priority);
}

/* `span` may be NULL. With no key it is an item of an array, and those around it come first. */
static void put_open_span(struct document *doc, const char *key, const struct ftd_span *span)
{
	if (!span)
		return;
	if (!key)
		put_open_span(doc, NULL, span->parent);
	doc_object(doc, key);
	doc_time(doc, "since", span->start);
	doc_string(doc, "name", span->name);
	doc_end(doc);
}

static void put_stack(struct document *doc, const char *key, const struct ftd_span *innermost)
{
	doc_array(doc, key);
	put_open_span(doc, NULL, innermost);
	doc_end(doc);
}

static void put_cpu(struct document *doc, const struct cpu_state *row)
{
	const struct traced_cpu *cpu = row->cpu;

	doc_number(doc, "cpu", cpu->number);
	put_identity(doc, cpu->task);
	doc_time(if_known(doc, row->run), "since", row->run ? row->run->is.start : 0);
	if (row->run && row->run->began_unseen)
		doc_bool(doc, "began_earlier", true);
	if (cpu->blind_lanes && cpu->loss)
		doc_string(doc, "missing", loss_name(cpu->loss));
	else if (cpu->blind_lanes)
		doc_string(doc, "missing", cpu->is_damaged ? "damage" : "gap");
	put_stack(doc, "interrupts", row->handler);
	doc_time(if_known(doc, cpu->last_event), "last_time", cpu->last_time);
	if (cpu->last_event)
		doc_string(doc, "last_event", cpu->last_event->name);
}

static void put_task(struct document *doc, struct task_state row)
{
	struct stack_frame frame;

	put_identity(doc, row.task);
	doc_string(doc, "state", condition_name(row.condition));
	doc_time(if_known(doc, row.condition && (row.since || !row.is_only_listed)), "since",
	         row.since);
	doc_number(doc, "cpu", row.cpu);
	if (row.began_earlier)
		doc_bool(doc, "began_earlier", true);
	if (row.last_condition) {
		doc_string(doc, "last_state", condition_name(row.last_condition));
		doc_time(doc, "last_since", row.since);
	}
	if (row.wait && row.wait->kind == FTD_SPAN_WAKEUP) {
		doc_object(doc, "waker");
		doc_task(doc, row.wait->waker, row.task->waker_comm);
		doc_bool(doc, "interrupt", row.task->woken_by_interrupt);
		doc_end(doc);
	}
	if (row.behind) {
		doc_object(doc, "behind");
		put_identity(doc, row.behind);
		doc_end(doc);
	}
	put_open_span(doc, "syscall", row.inside[IN_SYSCALL]);
	/* Of work inside work, CSV names all and JSON the innermost. */
	(doc_is_csv(doc) ? put_stack : put_open_span)(doc, "work", row.inside[IN_WORK]);
	put_stack(doc, "markers", row.inside[IN_MARKER]);
	put_stack(doc, "calls", row.inside[IN_CALL]);
	if (row.stack)
		doc_string(doc, "waits_in", row.stack->text);
	if (!row.listed)
		return;
	doc_number(if_known(doc, row.listed->elapsed), "elapsed", row.listed->elapsed);
	doc_array(doc, "stack");
	for (struct view stack = row.listed->stack; take_frame(&stack, &frame);)
		doc_text(doc, NULL, frame.text);
	doc_end(doc);
}

static void put_state(struct document *doc, const struct state *state)
{
	size_t requests = printout_rows(doc->printout, state->requests.count, 0);

	doc_time(doc, "time", state->time);
	if (state->diagnosis->panic)
		doc_string(doc, "panic", state->diagnosis->panic);
	doc_rows(doc, "cpus", NULL);
	for (size_t i = 0; doc_row(doc, i < state->cpus.count); i++)
		put_cpu(doc, &state->cpus.items[i]);
	doc_rows(on_new_line(doc), "tasks", TASK_COLUMNS);
	for (size_t i = 0; doc_row(doc, i < state->tasks.count); i++)
		put_task(doc, state_of_task(state, state->tasks.items[i].task));
	doc_rows(on_new_line(doc), "requests", NULL);
	for (size_t i = 0; doc_row(doc, i < requests); i++) {
		const struct ftd_span *request = &state->requests.items[i];

		doc_time(doc, "since", request->start);
		doc_number(doc, "sector", request->id);
		doc_number(doc, "cpu", request->cpu);
		doc_task(doc, request->pid, request->comm);
		doc_string(doc, "name", request->name);
	}
}

/* ---- Reading ---- */

static bool check_answerable(struct write_job *job, const struct state *state)
{
	const char *path = job->capture->contents.path;

	if (!job->summary.records && state->spans->has_more)
		return error_set(&job->error, FTD_ERR_USAGE,
		                 "%s has no record that early; 'ftdecode info' shows its period",
		                 path);
	if (state->spans->model.begun & ~KIND(WAKEUP) || state->diagnosis->listed.tasks.count)
		return true;
	if (!job_check_outcome(job))
		return false;
	return error_set(
		&job->error, FTD_ERR_INPUT,
		"%s has no record%s that shows what tasks do; enable sched:sched_switch and sched:sched_waking",
		path, state->spans->has_more ? " up to that time" : "");
}

bool write_state(struct write_job *job, struct document *doc)
{
	CLEANUP(spans_free) struct spans *spans = NULL;
	CLEANUP(state_free) struct state state = { 0 };

	state.most_tasks = printout_rows(doc->printout, SIZE_MAX, TASKS_ON_SCREEN);
	if (!state_find_moment(&state, job->capture, job->selection, job->question->at,
	                       job->options.text_flags, &job->error) ||
	    !(spans = answer_spans(job)) || !state_watch(&state, spans, &job->error) ||
	    !answer_read(job, spans, state.moment.last) || !state_take(&state, &job->error) ||
	    !check_answerable(job, &state))
		return false;
	if (job->options.output == FTD_OUTPUT_TEXT)
		print_state(doc->printout, &state);
	else
		put_state(doc, &state);
	return true;
}
