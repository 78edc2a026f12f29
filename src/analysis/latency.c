#include "analysis/latency.h"

#include <stdio.h>

#include "base/digits.h"
#include "base/lines.h"

#define TASK_NAME_SIZE (COMM_SIZE + 12)
#define MAX_ERRNO 4095

struct task_tally {
	uint64_t key, serial;
	char comm[COMM_SIZE];
	struct spread spread;
};

uint64_t latency_bound(size_t bin)
{
	static const uint8_t steps[] = { 1, 2, 5 };
	uint64_t bound = steps[bin % 3];

	if (bin == LATENCY_BINS - 1)
		return UINT64_MAX;
	for (; bin >= 3; bin -= 3)
		bound *= 10;
	return bound;
}

static size_t bin_of(uint64_t duration)
{
	size_t bin = 3 * (size_t)(decimal_length(duration) - 1);

	if (bin >= LATENCY_BINS - 2)
		return LATENCY_BINS - 1;
	uint64_t power = latency_bound(bin);

	return bin + (duration >= power) + (duration >= 2 * power) + (duration >= 5 * power);
}

static const char *task_name(const char *comm, int32_t pid, char room[TASK_NAME_SIZE])
{
	snprintf(room, TASK_NAME_SIZE, "%.15s-%d", comm, pid);
	return room;
}

static int error_of(const struct ftd_span *span)
{
	return span->result < 0 && span->result >= -MAX_ERRNO ? (int)-span->result : 0;
}

/* For a span that is ending. The case borrows its name from the span, or from `room`. */
static struct latency_case describe(const struct latencies *latencies, const struct span_kind *kind,
                                    const struct ftd_span *span, char room[TASK_NAME_SIZE])
{
	struct latency_case described = {
		.span = *span,
		.error = error_of(span),
		.is_task_state = kind->is_task_state,
		.has_id = kind->has_id,
		.has_result = kind->has_result && !ends_with(span->name, "sigreturn"),
	};

	described.span.parent = NULL;
	if (kind->is_task_state)
		described.span.name = task_name(span->comm, span->pid, room);
	if (span->kind == FTD_SPAN_WAKEUP || span->kind == FTD_SPAN_PREEMPTED)
		described.has_holder = holder_of(spans_model(latencies->spans), span,
		                                 ((const struct open_span *)span)->queue, span->end,
		                                 &described.holder);
	return described;
}

static struct latency_group *find_group(struct latency *latency, const char *name)
{
	return dictionary_add(&latency->groups, view_of(name), sizeof(struct latency_group));
}

/* Tasks that had the same pid and ended with the same name share a group. */
static bool retire_task(struct latency *latency, struct task_tally *task)
{
	char name[TASK_NAME_SIZE];
	struct latency_group *group =
		find_group(latency, task_name(task->comm, (int32_t)task->key, name));

	return group && spread_take(&group->spread, &task->spread);
}

static bool add_to_task(struct latency *latency, const struct ftd_span *span)
{
	struct task_tally *task = map_add(&latency->tasks, (uint32_t)span->pid, sizeof(*task));

	if (!task ||
	    (task->spread.count && task->serial != span->id && !retire_task(latency, task)))
		return false;
	task->serial = span->id;
	memcpy(task->comm, span->comm, COMM_SIZE);
	return spread_add(&task->spread, span->duration);
}

static bool add_to_group(const struct latencies *latencies, struct latency *latency,
                         const struct ftd_span *span)
{
	bool is_task = latency->kind->is_task_state;

	if (is_task && !latencies->groups_tasks_by_name)
		return add_to_task(latency, span);
	struct latency_group *group = find_group(latency, is_task ? span->comm : span->name);
	int number = error_of(span);

	if (!group || !spread_add(&group->spread, span->duration))
		return false;
	if (!number)
		return true;
	struct failure *failure = map_add(
		&latency->failures, scatter(group->term.key) + (unsigned)number, sizeof(*failure));

	if (failure)
		*failure = (struct failure){ failure->key, failure->count + 1,
			                     group->term.text.data, number };
	group->failed++;
	return failure;
}

/* The longer is worse, and of two alike the earlier. */
static int compare_spans(const struct ftd_span *a, const struct ftd_span *b)
{
	return a->duration != b->duration ? COMPARE(b->duration, a->duration)
	       : a->start != b->start     ? COMPARE(a->start, b->start)
	                                  : COMPARE(a->cpu, b->cpu);
}

static int compare_cases(const void *a, const void *b)
{
	return compare_spans(&((const struct latency_case *)a)->span,
	                     &((const struct latency_case *)b)->span);
}

/* Puts a case in the hole at `at`, or as far above or below it as the heap's order asks. */
static void fill_hole(struct latency *latency, size_t at, const struct latency_case *added)
{
	struct latency_case *heap = latency->worst.items;

	for (; at && compare_cases(added, &heap[(at - 1) / 2]) > 0; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	for (size_t child; (child = 2 * at + 1) < latency->worst.count; at = child) {
		child += child + 1 < latency->worst.count &&
		         compare_cases(&heap[child + 1], &heap[child]) > 0;
		if (compare_cases(&heap[child], added) <= 0)
			break;
		heap[at] = heap[child];
	}
	heap[at] = *added;
}

static bool add_to_worst(const struct latencies *latencies, struct latency *latency,
                         const struct ftd_span *span)
{
	bool is_full = latency->worst.count == latencies->worst_limit;
	char room[TASK_NAME_SIZE];

	if (is_full &&
	    (!latency->worst.count || compare_spans(span, &latency->worst.items->span) >= 0))
		return true;
	struct latency_case added = describe(latencies, latency->kind, span, room);
	char *name = strdup(added.span.name);

	if (!name || (!is_full && !LIST_ADD(&latency->worst))) {
		free(name);
		return false;
	}
	if (is_full)
		free((char *)latency->worst.items->span.name);
	added.span.name = name;
	fill_hole(latency, is_full ? 0 : latency->worst.count - 1, &added);
	return true;
}

static void add_span(struct latencies *latencies, struct latency *latency,
                     const struct ftd_span *span)
{
	char room[TASK_NAME_SIZE];

	latency->fates[span->fate]++;
	if (span->fate == FTD_SPAN_OPEN)
		latency->longest_open = MAX(latency->longest_open, span->duration);
	if (span->fate != FTD_SPAN_WHOLE || latencies->out_of_memory)
		return;
	latency->bins[bin_of(span->duration)]++;
	latency->failed += error_of(span) != 0;
	latencies->out_of_memory =
		!spread_add(&latency->all, span->duration) ||
		(latencies->has_groups && !add_to_group(latencies, latency, span)) ||
		!add_to_worst(latencies, latency, span);
	if (latencies->each_case) {
		struct latency_case measured = describe(latencies, latency->kind, span, room);

		latencies->each_case(latencies->context, &measured);
	}
}

/* FTD_SPAN_BIT values */
static uint32_t counted_kinds(const struct span_kind *kind)
{
	return FTD_SPAN_BIT(kind->id) | kind->includes;
}

static void take_span(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct latencies *latencies = context;

	(void)record;
	if (!spans_selects(latencies->spans, span))
		return;
	for (uint32_t rest = latencies->counted_by[span->kind]; rest; rest &= rest - 1) {
		struct latency *latency = &latencies->kinds.items[__builtin_ctz(rest)];

		/* A wake-up that is part of a longer wait counts only where that wait does not. */
		if (span->kind == latency->kind->id || !span->parent)
			add_span(latencies, latency, span);
	}
}

static bool refuse_kind(const char *name, struct ftd_error *error)
{
	char names[MAX_SPAN_KINDS * 16], *at = names;

	for (size_t i = 0; i < span_kind_count; i++) {
		if (span_kinds[i].events)
			at = stpcpy(stpcpy(at, at > names ? ", " : ""), span_kinds[i].name);
	}
	return error_set(error, FTD_ERR_USAGE,
	                 "there is no kind of latency called '%.100s'; the kinds are %s", name,
	                 names);
}

static bool is_asked_for(const struct ftd_question *question, const struct span_kind *kind)
{
	if (question->kind)
		return kind->events && equal(kind->name, question->kind);
	return latency_asks_for_all(question) ? kind->events != NULL : kind->id == FTD_SPAN_CUSTOM;
}

bool latencies_watch(struct latencies *latencies, struct spans *spans, struct ftd_error *error)
{
	const struct ftd_question *question = latencies->question;
	struct span_watcher watcher = { .context = latencies, .end = take_span };
	bool is_custom = question->begin || question->end || question->key;

	if (is_custom && question->kind)
		return error_set(
			error, FTD_ERR_USAGE,
			"ask for the kind '%.100s', or for your own with `.begin` and `.end`, but not for both",
			question->kind);
	if (is_custom &&
	    !spans_add_custom(spans, question->begin, question->end, question->key, error))
		return false;
	latencies->spans = spans;
	for (const struct span_kind *kind = span_kinds; kind < span_kinds + span_kind_count;
	     kind++) {
		if (!is_asked_for(question, kind))
			continue;
		struct latency *latency = LIST_ADD(&latencies->kinds);

		if (!latency)
			return error_no_memory(error);
		latency->kind = kind;
		watcher.kinds |= counted_kinds(kind);
		for (unsigned id = 0; id < MAX_SPAN_KINDS; id++)
			latencies->counted_by[id] |= (counted_kinds(kind) >> id & 1)
			                             << (latencies->kinds.count - 1);
	}
	if (!watcher.kinds)
		return refuse_kind(question->kind, error);
	return spans_watch(spans, &watcher, error);
}

static int compare_groups(const void *a, const void *b)
{
	const struct latency_group *first = a, *second = b;

	return first->spread.most != second->spread.most
	               ? COMPARE(second->spread.most, first->spread.most)
	               : compare_texts(first->term.text, second->term.text);
}

static int compare_failures(const void *a, const void *b)
{
	const struct failure *first = a, *second = b;
	int by_name = strcmp(first->group, second->group);

	return first->count != second->count ? COMPARE(second->count, first->count)
	       : by_name                     ? by_name
	                                     : COMPARE(first->number, second->number);
}

/* False if memory runs out. */
static bool sort(struct latency *latency)
{
	struct task_tally *tasks = latency->tasks.items;

	for (size_t i = 0; i < latency->tasks.count; i++) {
		if (!retire_task(latency, &tasks[i]))
			return false;
	}
	if (latency->groups.map.count)
		qsort(latency->groups.map.items, latency->groups.map.count,
		      sizeof(struct latency_group), compare_groups);
	if (latency->failures.count)
		qsort(latency->failures.items, latency->failures.count, sizeof(struct failure),
		      compare_failures);
	LIST_SORT(&latency->worst, compare_cases);
	return true;
}

static void latency_free(struct latency *latency)
{
	struct latency_group *groups = latency->groups.map.items;
	struct task_tally *tasks = latency->tasks.items;

	for (size_t i = 0; i < latency->tasks.count; i++)
		spread_free(&tasks[i].spread);
	for (size_t i = 0; i < latency->groups.map.count; i++)
		spread_free(&groups[i].spread);
	for (size_t i = 0; i < latency->worst.count; i++)
		free((char *)latency->worst.items[i].span.name);
	free(latency->worst.items);
	map_free(&latency->tasks);
	dictionary_free(&latency->groups);
	map_free(&latency->failures);
	spread_free(&latency->all);
}

/* If none has ended, spans are really open unless some show that their ends are not recorded. */
static bool is_recorded(const struct latency *latency, const struct model *model)
{
	uint32_t begun = counted_kinds(latency->kind) & model->begun;

	if (begun & model->ended)
		return true;
	return begun & ~model_endless_kinds(model) && latency->fates[FTD_SPAN_OPEN] &&
	       (!latency->kind->is_task_state || model_has_switches(model));
}

static void warn_of_events(const struct span_kind *kind, const struct model *model)
{
	struct contents *contents = capture_contents(model->capture);

	if (kind->includes & KIND(WAKEUP) & ~model->begun)
		contents_warn(
			contents,
			"no wake-up is recorded, so only waits after preemption are measured; enable sched:sched_waking");
	if (!(counted_kinds(kind) & model->ended))
		contents_warn(
			contents,
			"no record ends any of the %s, so they are open only if that event was enabled",
			kind->plural);
}

static bool refuse_unrecorded(const struct ftd_question *question, const struct span_kind *kind,
                              const struct model *model, struct ftd_error *error)
{
	const char *path = model->capture->contents.path;

	if (latency_asks_for_all(question))
		return error_set(
			error, FTD_ERR_INPUT,
			"%s has no pair of events that latency knows; enable sched:sched_switch and sched:sched_waking, or raw_syscalls, irq, workqueue, timer or block, or name your own with `.begin` and `.end`",
			path);
	if (kind->id == FTD_SPAN_CUSTOM)
		return error_set(error, FTD_ERR_INPUT, "%s has no record of %s; enable it", path,
		                 model->begun & KIND(CUSTOM) ? question->end : question->begin);
	return error_set(error, FTD_ERR_INPUT,
	                 "%s lacks the events that begin and end %s; enable %s", path, kind->plural,
	                 kind->events);
}

bool latencies_finish(struct latencies *latencies, struct ftd_error *error)
{
	const struct model *model = spans_model(latencies->spans);
	struct latency *kinds = latencies->kinds.items;
	const struct span_kind *first = kinds->kind;
	size_t kept = 0;

	for (size_t i = 0; i < latencies->kinds.count; i++) {
		latencies->out_of_memory = latencies->out_of_memory || !sort(&kinds[i]);
		if (is_recorded(&kinds[i], model))
			kinds[kept++] = kinds[i];
		else
			latency_free(&kinds[i]);
	}
	latencies->kinds.count = kept;
	if (latencies->out_of_memory)
		return error_no_memory(error);
	if (!kept)
		return refuse_unrecorded(latencies->question, first, model, error);
	if (!latency_asks_for_all(latencies->question))
		warn_of_events(first, model);
	return true;
}

void latencies_free(struct latencies *latencies)
{
	for (size_t i = 0; i < latencies->kinds.count; i++)
		latency_free(&latencies->kinds.items[i]);
	free(latencies->kinds.items);
}
