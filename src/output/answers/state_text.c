/* The state, for the screen. */
#include "output/answers/printers.h"
#include "output/answers/table.h"

#define CPUS_ON_SCREEN 4
#define REQUESTS_ON_SCREEN 2

struct screen {
	struct printout *printout;
	const struct state *state;
	const struct model *model;
	struct text *words; /* the printout's */
};

static struct figure age(const struct screen *screen, uint64_t since)
{
	return figure_duration(screen->printout->capture, state_age(screen->state, since));
}

static void say(struct screen *screen, enum color color)
{
	printout_end_paragraph(screen->printout, 2, color);
}

static void put_task(struct text *out, const struct traced_task *task)
{
	if (task->pid)
		text_printf(out, "%.15s-%d", task->comm, task->pid);
	else
		text_puts(out, "idle");
}

/* The innermost of each thing that a task is in the middle of. */
static void put_activity(struct text *out, const struct task_state *task)
{
	const struct ftd_span *inside[] = { task->marker, task->syscall, task->work, task->call };
	const char *lead = text_size(out) ? ", in " : "in ";

	for (size_t i = 0; i < ARRAY_SIZE(inside); i++) {
		const char *quote = inside[i] == task->marker ? "\"" : "";

		if (!inside[i])
			continue;
		text_printf(out, "%s%s", lead, quote);
		put_short_name(out, inside[i]->name);
		text_puts(out, quote);
		lead = " > ";
	}
	if (task->stack && task->stack->caller && !task->call &&
	    task->condition != CONDITION_RUNNABLE) {
		text_puts(out, lead);
		put_short_name(out, task->stack->caller);
	}
}

/* ---- What is not known ---- */

static const char *why_unknown(const struct traced_cpu *cpu)
{
	if (!cpu->blind_lanes)
		return cpu->last_event ? "no switch seen" : "no records";
	if (!cpu->loss && !cpu->is_damaged)
		return "not recorded";
	if (cpu->loss)
		return cpu->loss == FTD_LOSS_DROPPED ? "buffer full" : "records lost";
	return cpu->is_damaged ? "damaged" : "not recorded";
}

static void print_doubts(struct screen *screen)
{
	const struct model *model = screen->model;
	const struct traced_cpu *first = NULL;
	size_t blind = 0;

	for (const struct traced_cpu *cpu = model->cpus; cpu < model->cpus + model->cpu_count;
	     cpu++) {
		blind += cpu->blind_lanes != 0;
		if (cpu->blind_lanes && (!first || cpu->last_time < first->last_time))
			first = cpu;
	}
	if (screen->state->is_first_fill) {
		text_puts(
			screen->words,
			"Every buffer filled up and dropped later records, so this is the moment when the first did, not the end.");
		say(screen, COLOR_NOTE);
	}
	if (screen->state->is_first_stop) {
		text_puts(
			screen->words,
			"The recording stopped one CPU after another, so this is the last moment that it has of all.");
		say(screen, COLOR_NOTE);
	}
	if (first) {
		text_printf(screen->words, "CPU %u %s", first->number,
		            first->loss == FTD_LOSS_DROPPED
		                    ? "filled its buffer and dropped later records"
		                    : "lacks its records for this moment");
		if (blind > 1)
			text_printf(screen->words, " (CPUs with records missing: %zu)", blind);
		text_puts(screen->words, ", so only running tasks are known.");
		if (first->last_event)
			text_printf(screen->words, " More is known with --at %s.",
			            printout_time(screen->printout, first->last_time).text);
		say(screen, COLOR_NOTE);
	}
	if (!model_has_switches(model))
		text_puts(
			screen->words,
			"Enable sched:sched_switch and sched:sched_waking to see which tasks run and wait.");
	else if (model_lacks_switches(model))
		text_puts(
			screen->words,
			"Only some tasks' switches are recorded, so who runs and waits is not known; trace all tasks, as 'perf record -a' does.");
	else if (screen->state->endless &
	         (FTD_SPAN_BIT(FTD_SPAN_SLEEP) | FTD_SPAN_BIT(FTD_SPAN_BLOCKED)))
		text_puts(
			screen->words,
			"No wake-up is recorded, so tasks that slept may be runnable; enable sched:sched_waking.");
	if (text_size(screen->words))
		say(screen, COLOR_NOTE);
}

/* ---- Tables ---- */

static const struct cpu_state *most_suspicious(const struct state *state,
                                               const struct cpu_state *after)
{
	const struct cpu_state *best = NULL;

	for (const struct cpu_state *cpu = state->cpus.items;
	     cpu < state->cpus.items + state->cpus.count; cpu++) {
		bool is_left = !after || cpu->suspicion < after->suspicion ||
		               (cpu->suspicion == after->suspicion && cpu > after);

		if (is_left && (!best || cpu->suspicion > best->suspicion))
			best = cpu;
	}
	return best;
}

static void add_cpu_row(struct screen *screen, struct table *table, const struct cpu_state *row)
{
	const struct traced_cpu *cpu = row->cpu;
	struct text *out = screen->words;

	table_printf(table, "%u", cpu->number);
	if (row->task)
		put_task(out, row->task);
	else
		text_printf(out, "? (%s)", why_unknown(cpu));
	if (row->handler) {
		text_puts(out, " in ");
		text_puts(out, handler_title(row->handler).text);
	}
	table_end_cell(table);
	table_printf(table, "%s%s", row->began_earlier ? ">" : "",
	             row->run ? age(screen, row->run->start).text : "?");
	table_string(table, cpu->last_event ? cpu->last_event->name : "-");
	table_string(table, cpu->last_event ? age(screen, cpu->last_time).text : "-");
}

static void print_cpus(struct screen *screen)
{
	struct table table = { .printout = screen->printout,
		               .headings = { ">CPU", "task", ">for", "last record", ">ago" } };
	const struct state *state = screen->state;
	size_t rows = printout_rows(screen->printout, state->cpus.count, CPUS_ON_SCREEN);
	const struct cpu_state *row = NULL;

	for (size_t i = 0; i < rows && (row = most_suspicious(state, row)); i++)
		add_cpu_row(screen, &table, row);
	table_finish(&table, state->cpus.count - rows, "CPUs");
}

static void add_task_row(struct screen *screen, struct table *table, const struct task_state *row)
{
	struct text *out = screen->words;
	const struct ftd_span *inside[] = { row->marker, row->syscall, row->work, row->call };
	uint64_t since = row->since;

	for (size_t i = 0; !row->condition && !row->last_condition && i < ARRAY_SIZE(inside); i++)
		since = inside[i] ? inside[i]->start : since;
	put_task(out, row->task);
	table_end_cell(table);
	table_string(table, condition_name(row->condition));
	if (row->is_only_listed && row->listed->elapsed)
		table_string(table,
		             figure_duration(screen->printout->capture, row->listed->elapsed).text);
	else if (row->last_condition || (row->is_only_listed && !since))
		table_string(table, "?");
	else
		table_printf(table, "%s%s", row->began_earlier ? ">" : "", age(screen, since).text);
	table_printf(table, "%u", row->cpu);
	if (row->last_condition)
		text_printf(out, "was %s %s ago", condition_name(row->last_condition),
		            age(screen, since).text);
	if (row->behind && row->behind->pid) {
		text_puts(out, "behind ");
		put_task(out, row->behind);
	}
	put_activity(out, row);
	table_end_cell(table);
}

static void print_tasks(struct screen *screen)
{
	struct table table = { .printout = screen->printout,
		               .headings = { "task", "state", ">for", ">CPU", "where" } };
	const struct state *state = screen->state;
	size_t rows = state->tasks.count;

	if (!rows)
		return;
	for (size_t i = 0; i < rows; i++)
		add_task_row(screen, &table, &state->tasks.items[i]);
	text_putc(&screen->printout->text, '\n');
	table_finish(&table, state->task_count - rows, "tasks");
}

static void print_requests(struct screen *screen)
{
	struct table table = { .printout = screen->printout,
		               .headings = { "unfinished request", ">sector", ">for",
		                             "issued by" } };
	const struct state *state = screen->state;
	size_t rows = printout_rows(screen->printout, state->requests.count, REQUESTS_ON_SCREEN);

	if (!rows)
		return;
	for (size_t i = 0; i < rows; i++) {
		const struct ftd_span *request = &state->requests.items[i];

		table_string(&table, request->name);
		table_printf(&table, "%ju", (uintmax_t)request->id);
		table_string(&table, age(screen, request->start).text);
		table_printf(&table, "%.15s-%d", request->comm, request->pid);
	}
	text_putc(&screen->printout->text, '\n');
	table_finish(&table, state->requests.count - rows, "requests");
}

void print_state(struct printout *printout, const struct state *state, const struct model *model)
{
	struct screen screen = { printout, state, model, &printout->words };
	bool has_findings = state->diagnosis->count;

	if (has_findings)
		print_finding(printout, state->diagnosis, 0);
	print_doubts(&screen);
	text_printf(&printout->text, "%sAt %s:\n", has_findings ? "\n" : "",
	            printout_time(printout, state->time).text);
	print_cpus(&screen);
	print_tasks(&screen);
	print_requests(&screen);
}
