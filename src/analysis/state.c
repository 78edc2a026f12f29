#include "analysis/state.h"

#include "stream/select/select.h"

/* A long run is ordinary, and a long wait is not. */
#define RUN_DISCOUNT 16
#define RANK_SHIFT 61

/* Of a kind whose ends are not recorded, none is known to be open. */
static const struct ftd_span *innermost(const struct model *model, const struct traced_task *task,
                                        enum stack stack)
{
	const struct ftd_span *span = (const struct ftd_span *)task->open->stacks[stack];

	while (span && model_endless_kinds(model) & FTD_SPAN_BIT(span->kind))
		span = span->parent;
	return span;
}

static uint64_t rank(unsigned class, uint64_t age)
{
	return (uint64_t) class << RANK_SHIFT | MIN(age, (1ULL << RANK_SHIFT) - 1);
}

/*
 * The highest come first: the first finding's chain; tasks that are not asleep, by age; unknown
 * ones that last were not, the blocked and then the latest; sleepers with a span open; the rest.
 */
static uint64_t suspicion_of(const struct state *state, const struct task_state *row)
{
	const struct finding *first = state->diagnosis->findings;
	const struct chain_link *link = finding_link(first, row->task->pid);
	uint64_t age = state_age(state, row->since);

	if (link)
		return rank(5, MAX_CHAIN - (size_t)(link - first->chain));
	if (is_active(row->condition))
		return rank(4, row->condition == CONDITION_RUNNING ? age / RUN_DISCOUNT : age);
	if (is_active(row->last_condition))
		return rank(3, row->last_condition == CONDITION_BLOCKED ? UINT64_MAX : row->since);
	for (enum inside in = 0; in < INSIDE_COUNT; in++) {
		if (row->inside[in] && in != IN_SYSCALL)
			return rank(2, state_age(state, row->inside[in]->start));
	}
	if (row->inside[IN_SYSCALL])
		return rank(1, state_age(state, row->inside[IN_SYSCALL]->start));
	return rank(0, age);
}

static void consult_trace(struct task_state *row, const struct model *model)
{
	const struct traced_task *task = row->task;
	struct holder holder;

	row->since = task->condition_since;
	if (task->condition == CONDITION_RUNNABLE)
		row->cpu = task->queue;
	/* A waking that came just before the sleep may have been for it. */
	if (!task->state || (task->early_waking && !task->cpu)) {
		row->last_condition = task->condition;
		return;
	}
	row->condition = task->condition;
	row->began_earlier = task->state->began_unseen;
	if (task->condition != CONDITION_RUNNABLE)
		return;
	const struct traced_cpu *cpu = cpu_find(model, row->cpu);

	row->wait = &task->state->is;
	row->behind = cpu ? cpu->task : NULL;
	/* A task that its CPU passed over for the idle task is not behind what runs there now. */
	if (row->behind && row->behind->pid &&
	    holder_of(model, row->wait, row->cpu, model->now, &holder) && holder.is_passed_over)
		row->behind = NULL;
}

/* The list was made at the end, so at an earlier moment it counts only for states that old. */
static void consult_list(struct task_state *row, const struct state *state)
{
	const struct listed_task *listed =
		task_list_find(&state->diagnosis->listed, row->task->pid);

	if (!listed || (state->spans->has_more && (!listed->since || listed->since > state->time)))
		return;
	if (!row->condition && listed_condition(listed)) {
		row->is_only_listed = true;
		row->condition = listed_condition(listed);
		row->last_condition = CONDITION_UNKNOWN;
		row->since = listed->since;
		row->cpu = listed->cpu < 0 ? row->cpu : (uint32_t)listed->cpu;
	}
	if (row->is_only_listed ||
	    (row->condition == listed_condition(listed) && listed->since <= state->time))
		row->listed = listed;
}

static bool is_shown(const struct span_filter *filter, const struct task_state *row)
{
	const struct traced_task *task = row->task;
	bool is_known = row->condition || row->last_condition;
	bool passes = !filter->tests_records || (task->state && task->state->passes);

	for (enum inside in = 0; in < INSIDE_COUNT; in++)
		is_known |= row->inside[in] != NULL;
	for (enum stack stack = 0; !passes && stack < STACK_COUNT; stack++)
		passes = task->open->stacks[stack] && task->open->stacks[stack]->passes;
	/* Where no switch is recorded, the call that never returns shows that it has exited. */
	for (const struct ftd_span *call = row->inside[IN_CALL]; call; call = call->parent)
		is_known &= !equal(call->name, "do_task_dead");
	return is_known && passes && span_filter_has_task(filter, task->pid, task->comm) &&
	       span_filter_has_cpu(filter, row->cpu);
}

static int compare_tasks(const void *a, const void *b)
{
	const struct ranked_task *first = a, *second = b;

	return first->suspicion != second->suspicion ? COMPARE(second->suspicion, first->suspicion)
	                                             : COMPARE(first->task->pid, second->task->pid);
}

static void keep_first_tasks(struct state *state)
{
	LIST_SORT(&state->tasks, compare_tasks);
	state->tasks.count = MIN(state->tasks.count, state->most_tasks);
}

struct task_state state_of_task(const struct state *state, const struct traced_task *task)
{
	const struct model *model = &state->spans->model;
	const struct wait *wait = why_wait_of(state->why, task->pid);
	struct task_state row = { task, .cpu = task->last_cpu };

	row.inside[IN_MARKER] = innermost(model, task, STACK_MARKERS);
	row.inside[IN_SYSCALL] = innermost(model, task, STACK_SYSCALL);
	if (!row.inside[IN_SYSCALL])
		row.inside[IN_SYSCALL] = innermost(model, task, STACK_RAW_SYSCALL);
	row.inside[IN_WORK] = innermost(model, task, STACK_WORK);
	row.inside[IN_CALL] = innermost(model, task, STACK_CALLS);
	if (model_has_switches(model))
		consult_trace(&row, model);
	consult_list(&row, state);
	if (wait && wait->state == row.condition &&
	    (row.is_only_listed || wait->since <= state->time))
		row.stack = wait->site.stack;
	return row;
}

static void add_task(struct state *state, const struct traced_task *task)
{
	struct model *model = &state->spans->model;
	struct task_state row = state_of_task(state, task);
	struct ranked_task ranked = { task, suspicion_of(state, &row) };

	if (!model_name_calls(model, row.inside[IN_CALL]) || !is_shown(&state->spans->filter, &row))
		return;
	state->task_count++;
	if (state->tasks.count / 2 > state->most_tasks)
		keep_first_tasks(state);
	model->out_of_memory |= !LIST_PUSH(&state->tasks, NULL, ranked);
}

/* A listed task that no record shows gets a stand-in. */
static void add_silent_task(struct state *state, const struct listed_task *listed)
{
	struct model *model = &state->spans->model;
	struct traced_task *task;

	if (task_find(model, listed->pid) || !(task = model_alloc(model, sizeof(*task))))
		return;
	task_init(task, listed->pid);
	memcpy(task->comm, listed->comm, COMM_SIZE);
	add_task(state, task);
}

static void add_cpu(struct state *state, const struct traced_cpu *cpu)
{
	struct model *model = &state->spans->model;
	struct cpu_state row = { cpu, .suspicion = rank(cpu->blind_lanes != 0, 0) };

	if (cpu->task && model_has_switches(model) && (row.run = cpu->task->state))
		row.suspicion = rank(cpu->task->pid ? 2 : 0, state_age(state, row.run->is.start));
	if (cpu->task && (row.handler = innermost(model, cpu->task, STACK_HANDLERS)))
		row.suspicion = rank(3, state_age(state, row.handler->start));
	if (span_filter_has_cpu(&state->spans->filter, cpu->number))
		model->out_of_memory |= !LIST_PUSH(&state->cpus, NULL, row);
}

static void add_request(struct state *state, const struct ftd_span *span)
{
	const struct span_filter *filter = &state->spans->filter;

	if (span->kind == FTD_SPAN_BLOCK && span_filter_has_cpu(filter, span->cpu) &&
	    span_filter_has_task(filter, span->pid, span->comm) &&
	    (!filter->tests_records || as_open(span)->passes))
		state->spans->model.out_of_memory |= !LIST_PUSH(&state->requests, NULL, *span);
}

static int compare_requests(const void *a, const void *b)
{
	const struct ftd_span *first = a, *second = b;

	return first->start != second->start ? COMPARE(first->start, second->start)
	                                     : COMPARE(first->id, second->id);
}

bool state_find_moment(struct state *state, const struct ftd_capture *capture,
                       const struct ftd_selection *selection, const char *at, unsigned text_flags,
                       struct ftd_error *error)
{
	struct period *moment = &state->moment;
	size_t filled = 0;

	if (at)
		return parse_time(capture, at, text_flags, moment, error);
	moment->first = moment->last = selection ? selection->times.last : UINT64_MAX;
	state->is_first_stop = moment->last == UINT64_MAX && capture->contents.first_stop;
	if (state->is_first_stop)
		moment->first = moment->last = capture->contents.first_stop;
	for (size_t i = 0; i < cpu_count(capture); i++)
		filled += cpu_at(capture, i)->about.dropped != 0;
	if (moment->last != UINT64_MAX || !filled || filled < cpu_count(capture))
		return true;
	/* Nothing is known at the end, so take the last moment when no buffer was full. */
	if (!index_build(capture, error))
		return false;
	state->is_first_fill = period_has(capture->index->whole, capture->index->common.last);
	if (state->is_first_fill)
		moment->first = moment->last = capture->index->common.last;
	return true;
}

bool state_watch(struct state *state, struct spans *spans, struct ftd_error *error)
{
	/* `why` watches the other kinds that a state shows. */
	state->spans = spans;
	state->why = why_new(spans, false, error);
	return state->why &&
	       spans_watch(spans, &(struct span_watcher){ .kinds = KIND(CALL) }, error);
}

bool state_take(struct state *state, struct ftd_error *error)
{
	const struct model *model = &state->spans->model;
	uint64_t middle = state->moment.last - (state->moment.last - state->moment.first) / 2;
	bool knows_requests = !(model_endless_kinds(model) & KIND(BLOCK));

	/* Nothing is known of the time after the last record. */
	state->time = MAX(spans_time(state->spans), state->spans->has_more ? middle : 0);
	state->diagnosis = why_conclude(state->why, state->time, error);
	if (!state->diagnosis)
		return false;
	for (size_t i = 0; i < model->cpu_count; i++)
		add_cpu(state, &model->cpus[i]);
	for (size_t i = 0; i < model->tasks.count; i++)
		add_task(state, map_pointer_at(&model->tasks, i));
	FOR_EACH(const struct listed_task, listed, &state->diagnosis->listed.tasks)
		add_silent_task(state, listed);
	for (size_t i = 0; knows_requests && i < model->keyed.count; i++)
		add_request(state, map_pointer_at(&model->keyed, i));
	keep_first_tasks(state);
	LIST_SORT(&state->requests, compare_requests);
	return spans_check(state->spans, error);
}

void state_free(struct state *state)
{
	why_free(&state->why);
	free(state->cpus.items);
	free(state->tasks.items);
	free(state->requests.items);
}
