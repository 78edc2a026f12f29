#include "analysis/state.h"

#include "analysis/spans/filter.h"
#include "analysis/spans/holder.h"
#include "analysis/spans/tasks.h"
#include "stream/index.h"
#include "stream/select/times.h"

/* A long run is ordinary, and a long wait is not. */
#define RUN_DISCOUNT 16
#define RANK_SHIFT 61

static const struct ftd_span *innermost(const struct state *state, const struct traced_task *task,
                                        enum stack stack)
{
	const struct ftd_span *span = (const struct ftd_span *)task->open->stacks[stack];

	while (span && state->endless & FTD_SPAN_BIT(span->kind))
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
static uint64_t suspicion_of(const struct state *state, const struct task_state *task)
{
	const struct ftd_span *inside[] = { task->marker, task->work, task->call, task->syscall };
	const struct finding *first = state->diagnosis->findings;
	uint64_t age = state_age(state, task->since);

	for (size_t i = 0; state->diagnosis->count && i < first->length; i++) {
		if (first->chain[i].task.pid == task->task->pid)
			return rank(5, MAX_CHAIN - i);
	}
	if (is_active(task->condition))
		return rank(4, task->condition == CONDITION_RUNNING ? age / RUN_DISCOUNT : age);
	if (is_active(task->last_condition))
		return rank(3,
		            task->last_condition == CONDITION_BLOCKED ? UINT64_MAX : task->since);
	for (size_t i = 0; i < ARRAY_SIZE(inside); i++) {
		if (inside[i])
			return rank(inside[i] == task->syscall ? 1 : 2,
			            state_age(state, inside[i]->start));
	}
	return rank(0, age);
}

/* A task that its CPU passed over for the idle task is not behind what runs there now. */
static const struct traced_task *task_in_the_way(const struct model *model,
                                                 const struct task_state *waiter)
{
	const struct traced_cpu *cpu = cpu_find(model, waiter->cpu);
	struct holder holder;

	if (!cpu || !cpu->task)
		return NULL;
	if (cpu->task->pid && holder_of(model, waiter->wait, waiter->cpu, model->now, &holder) &&
	    holder.is_passed_over)
		return NULL;
	return cpu->task;
}

static void find_condition(struct task_state *found, const struct model *model)
{
	const struct traced_task *task = found->task;
	enum condition last = last_condition_of(task);

	if (!model_has_switches(model))
		return;
	found->since = task->last_state_since;
	if (last == CONDITION_RUNNABLE)
		found->cpu = task->queueing.cpu;
	/* A waking that came just before the sleep may have been for it. */
	if (!task->state || (task->early_waking && !task->cpu)) {
		found->last_condition = last;
		return;
	}
	found->condition = last;
	found->began_earlier = task->state->began_unseen;
	if (last != CONDITION_RUNNABLE)
		return;
	found->wait = &task->state->is;
	found->behind = task_in_the_way(model, found);
}

/* The list was made at the end, so at an earlier moment it counts only for states that old. */
static void consult_list(struct task_state *found, const struct state *state, bool is_at_end)
{
	const struct listed_task *listed =
		task_list_find(&state->diagnosis->listed, found->task->pid);

	if (listed && !is_at_end && (!listed->since || listed->since > state->time))
		listed = NULL;
	if (listed && !found->condition && listed_condition(listed)) {
		found->is_only_listed = true;
		found->condition = listed_condition(listed);
		found->last_condition = CONDITION_UNKNOWN;
		found->since = listed->since;
		found->cpu = listed->cpu < 0 ? found->cpu : (uint32_t)listed->cpu;
	}
	if (listed && (found->is_only_listed || (found->condition == listed_condition(listed) &&
	                                         listed->since <= state->time)))
		found->listed = listed;
}

static void find_stack(struct task_state *found, const struct state *state)
{
	const struct wait *wait = why_wait_of(state->why, found->task->pid);

	if (wait && wait->state == found->condition &&
	    (found->is_only_listed || wait->since <= state->time))
		found->stack = wait->site.stack;
}

static bool has_passing_span(const struct traced_task *task)
{
	for (enum stack stack = 0; stack < STACK_COUNT; stack++) {
		if (task->open->stacks[stack] && task->open->stacks[stack]->passes)
			return true;
	}
	return task->state && task->state->passes;
}

struct task_state state_activity(const struct state *state, const struct traced_task *task)
{
	const struct ftd_span *named = innermost(state, task, STACK_SYSCALL);

	return (struct task_state){ .task = task,
		                    .cpu = task->last_cpu,
		                    .syscall = named ? named
		                                     : innermost(state, task, STACK_RAW_SYSCALL),
		                    .work = innermost(state, task, STACK_WORK),
		                    .marker = innermost(state, task, STACK_MARKERS),
		                    .call = innermost(state, task, STACK_CALLS) };
}

/* Where no switch is recorded, the call that never returns shows it. */
static bool has_exited(const struct ftd_span *call)
{
	while (call && !equal(call->name, "do_task_dead"))
		call = call->parent;
	return call;
}

static int compare_tasks(const void *a, const void *b)
{
	const struct task_state *first = a, *second = b;

	return first->suspicion != second->suspicion ? COMPARE(second->suspicion, first->suspicion)
	                                             : COMPARE(first->task->pid, second->task->pid);
}

static void keep_first_tasks(struct state *state)
{
	LIST_SORT(&state->tasks, compare_tasks);
	state->tasks.count = MIN(state->tasks.count, state->most_tasks);
}

static bool add_task(struct state *state, struct spans *spans, const struct traced_task *task)
{
	const struct span_filter *filter = spans_filter(spans);
	struct task_state found = state_activity(state, task);

	find_condition(&found, spans_model(spans));
	consult_list(&found, state, !spans_has_more(spans));
	if (!spans_name_calls(spans, found.call))
		return false;
	if (!(found.condition || found.last_condition || found.syscall || found.work ||
	      found.marker || found.call) ||
	    has_exited(found.call) || !span_filter_has_task(filter, task->pid, task->comm) ||
	    !span_filter_has_cpu(filter, found.cpu) ||
	    (filter->tests_records && !has_passing_span(task)))
		return true;
	found.suspicion = suspicion_of(state, &found);
	state->task_count++;
	if (state->tasks.count / 2 > state->most_tasks)
		keep_first_tasks(state);
	struct task_state *added = LIST_ADD(&state->tasks);

	if (added)
		*added = found;
	return added;
}

static bool add_silent_tasks(struct state *state, struct spans *spans)
{
	const struct task_list *list = &state->diagnosis->listed;

	state->silent_tasks = calloc(list->tasks.count + 1, sizeof(*state->silent_tasks));
	for (size_t i = 0; state->silent_tasks && i < list->tasks.count; i++) {
		const struct listed_task *listed = &list->tasks.items[i];
		struct traced_task *task = &state->silent_tasks[i];

		task_init(task, listed->pid);
		memcpy(task->comm, listed->comm, COMM_SIZE);
		if (!task_find(spans_model(spans), listed->pid) && !add_task(state, spans, task))
			return false;
	}
	return state->silent_tasks;
}

static bool add_cpu(struct state *state, const struct model *model, const struct traced_cpu *cpu)
{
	struct cpu_state *added = LIST_ADD(&state->cpus);
	const struct traced_task *task = cpu->task;

	if (!added)
		return false;
	*added = (struct cpu_state){ .cpu = cpu,
		                     .task = task,
		                     .suspicion = rank(cpu->blind_lanes != 0, 0) };
	if (!task)
		return true;
	if (task->state && model_has_switches(model)) {
		added->run = &task->state->is;
		added->began_earlier = task->state->began_unseen;
		added->suspicion = rank(task->pid ? 2 : 0, state_age(state, added->run->start));
	}
	added->handler = innermost(state, task, STACK_HANDLERS);
	if (added->handler)
		added->suspicion = rank(3, state_age(state, added->handler->start));
	return true;
}

static bool add_request(struct state *state, const struct span_filter *filter,
                        const struct open_span *request)
{
	const struct ftd_span *span = &request->is;

	if (span->kind != FTD_SPAN_BLOCK || state->endless & KIND(BLOCK) ||
	    !span_filter_has_cpu(filter, span->cpu) ||
	    !span_filter_has_task(filter, span->pid, span->comm) ||
	    (filter->tests_records && !request->passes))
		return true;
	struct ftd_span *added = LIST_ADD(&state->requests);

	if (added)
		*added = *span;
	return added;
}

static int compare_requests(const void *a, const void *b)
{
	const struct ftd_span *first = a, *second = b;

	return first->start != second->start ? COMPARE(first->start, second->start)
	                                     : COMPARE(first->id, second->id);
}

static bool has_every_buffer_filled(const struct ftd_capture *capture)
{
	for (size_t i = 0; i < cpu_count(capture); i++) {
		if (!cpu_at(capture, i)->about.dropped)
			return false;
	}
	return cpu_count(capture);
}

bool state_find_moment(struct state *state, const struct ftd_capture *capture,
                       const struct ftd_selection *selection, const char *at, unsigned text_flags,
                       struct ftd_error *error)
{
	struct period *moment = &state->moment;

	if (at)
		return parse_time(capture, at, text_flags, moment, error);
	moment->first = moment->last = selection ? selection->times.last : UINT64_MAX;
	state->is_first_stop = moment->last == UINT64_MAX && capture->contents.first_stop;
	if (state->is_first_stop)
		moment->first = moment->last = capture->contents.first_stop;
	if (moment->last != UINT64_MAX || !has_every_buffer_filled(capture))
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
	const uint32_t kinds = KIND(WAKEUP) | KIND(PREEMPTED) | KIND(SYSCALL) | KIND(IRQ) |
	                       KIND(VECTOR) | KIND(SOFTIRQ) | KIND(TIMER) | KIND(WORK) |
	                       KIND(BLOCK) | KIND(MARKER) | KIND(CALL);

	state->why = why_new(spans, false, error);
	return state->why && spans_watch(spans, &(struct span_watcher){ .kinds = kinds }, error);
}

bool state_take(struct state *state, struct spans *spans, size_t most_tasks,
                struct ftd_error *error)
{
	const struct model *model = spans_model(spans);
	const struct span_filter *filter = spans_filter(spans);
	uint64_t middle = state->moment.last - (state->moment.last - state->moment.first) / 2;
	bool ok = true;

	state->most_tasks = most_tasks;
	/* Nothing is known of the time after the last record. */
	state->time = MAX(spans_time(spans), spans_has_more(spans) ? middle : 0);
	state->endless = model_endless_kinds(model);
	state->diagnosis = why_conclude(state->why, state->time, error);
	if (!state->diagnosis)
		return false;

	for (size_t i = 0; ok && i < model->cpu_count; i++)
		ok = !span_filter_has_cpu(filter, model->cpus[i].number) ||
		     add_cpu(state, model, &model->cpus[i]);
	for (size_t i = 0; ok && i < model->tasks.count; i++)
		ok = add_task(state, spans, map_pointer_at(&model->tasks, i));
	for (size_t i = 0; ok && i < model->keyed.count; i++)
		ok = add_request(state, filter, map_pointer_at(&model->keyed, i));
	if (!ok || !add_silent_tasks(state, spans))
		return error_no_memory(error);
	keep_first_tasks(state);
	for (size_t i = 0; i < state->tasks.count; i++)
		find_stack(&state->tasks.items[i], state);
	LIST_SORT(&state->requests, compare_requests);
	return true;
}

void state_free(struct state *state)
{
	why_free(&state->why);
	free(state->silent_tasks);
	free(state->cpus.items);
	free(state->tasks.items);
	free(state->requests.items);
}
