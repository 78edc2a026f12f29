/* The latency of one kind: a watcher that adds up its spans. */
#include "analysis/latency.h"

#define MAX_SEARCHED_CASES 128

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

struct failure_name failure_name(const struct ftd_capture *capture, int number)
{
	const char *known = number > 0 ? errno_name(capture->facts->architecture, number) : NULL;
	struct failure_name name;

	if (known)
		snprintf(name.text, sizeof(name.text), "%s", known);
	else
		snprintf(name.text, sizeof(name.text), number > 0 ? "errno %u" : "status %#x",
		         (unsigned)abs(number));
	return name;
}

/* "comm-pid". It lasts until the next call. */
static const char *task_name(struct latency *latency, const char *comm, int32_t pid)
{
	snprintf(latency->task_name, TASK_NAME_SIZE, "%.15s-%d", comm, pid);
	return latency->task_name;
}

static const char *group_name(struct latency *latency, const struct ftd_span *span)
{
	return latency->kind->is_task_state ? task_name(latency, span->comm, span->pid)
	                                    : span->name;
}

/* ---- Groups. The functions that return bool fail only if memory runs out. ---- */

static struct latency_group *find_group(struct latency *latency, const char *name)
{
	return dictionary_add(&latency->groups, view_of(name), sizeof(struct latency_group));
}

/* Tasks that had the same pid and ended with the same name share a group. */
static bool retire_task(struct latency *latency, struct task_tally *task)
{
	struct latency_group *group =
		find_group(latency, task_name(latency, task->comm, (int32_t)task->key));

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

static bool add_lock_cost(struct map *costs, uint64_t key, const struct ftd_span *span)
{
	struct lock_cost *cost = map_add(costs, key, sizeof(*cost));

	if (!cost)
		return false;
	if (span->duration >= cost->longest.duration) {
		cost->longest = *span;
		cost->type = lock_type_name(span);
		cost->caller = as_open(span)->has_caller ? span->name : cost->caller;
	}
	cost->count++;
	cost->total += span->duration;
	return true;
}

static bool add_to_group(struct latency *latency, const struct ftd_span *span)
{
	if (latency->kind->is_task_state)
		return add_to_task(latency, span);
	struct latency_group *group = find_group(latency, span->name);
	int number = failure_of(latency->kind, span);

	if (!group || !spread_add(&group->spread, span->duration))
		return false;
	if (span->kind == FTD_SPAN_LOCK &&
	    (!add_lock_cost(&latency->locks, span->id, span) ||
	     !add_lock_cost(&latency->waiters, scatter(span->id) + (uint32_t)span->pid, span)))
		return false;
	if (!number)
		return true;
	struct failure *failure = map_add(
		&latency->failures, scatter(group->term.key) + (unsigned)number, sizeof(*failure));

	if (failure)
		*failure = (struct failure){ failure->key, failure->count + 1,
			                     group->term.text.data, number };
	group->failed++;
	latency->failed++;
	return failure;
}

/* ---- Cases ---- */

/* For a span that is ending. The case borrows its name. */
static struct latency_case describe_case(struct latency *latency, const struct ftd_span *span)
{
	const struct model *model = &latency->whole->spans->model;
	struct latency_case described = { .span = *span,
		                          .kind = latency->kind,
		                          .key = as_open(span)->key,
		                          .until = latency->kind->has_aftermath ? 0 : span->end,
		                          .error = failure_of(latency->kind, span) };

	described.span.parent = NULL;
	described.span.name = group_name(latency, span);
	if (FTD_SPAN_BIT(span->kind) & WAITS)
		described.has_holder =
			holder_of(model, span, as_open(span)->queue, span->end, &described.holder);
	if (span->kind == FTD_SPAN_TIMERLAT && !equal(span->name, "irq"))
		described.noise = cpu_find(model, span->cpu)->noise;
	return described;
}

/* The longer is worse, and of two alike the earlier. */
static int compare_cases(const void *left, const void *right)
{
	const struct ftd_span *a = &((const struct latency_case *)left)->span;
	const struct ftd_span *b = &((const struct latency_case *)right)->span;

	return a->duration != b->duration ? COMPARE(b->duration, a->duration)
	       : a->start != b->start     ? COMPARE(a->start, b->start)
	                                  : COMPARE(a->cpu, b->cpu);
}

/* Puts a case in the hole at `at`, or as far above or below it as the heap's order asks. */
static void fill_hole(case_list *cases, size_t at, const struct latency_case *added)
{
	struct latency_case *heap = cases->items;

	for (; at && compare_cases(added, &heap[(at - 1) / 2]) > 0; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	for (size_t child; (child = 2 * at + 1) < cases->count; at = child) {
		child += child + 1 < cases->count &&
		         compare_cases(&heap[child + 1], &heap[child]) > 0;
		if (compare_cases(&heap[child], added) <= 0)
			break;
		heap[at] = heap[child];
	}
	heap[at] = *added;
}

/* Keeps a span if it is among the worst. `record` is one of its own, or NULL. */
static void add_case(struct latency *latency, case_list *cases, const struct ftd_span *span,
                     const struct ftd_record *record)
{
	struct model *model = &latency->whole->spans->model;
	bool is_full = cases->count == latency->whole->worst_limit;

	if (LIKELY(is_full && (!cases->count || span->duration < cases->items->span.duration)))
		return;
	struct latency_case added = describe_case(latency, span);

	if (is_full ? compare_cases(&added, cases->items) >= 0
	            : !model_allocated(model, LIST_ADD(cases)))
		return;
	added.span.name = model_keep_name(model, view_of(added.span.name));
	if (record && (latency->kind->is_request || latency->kind->has_address))
		model_key_filter(model, record, added.where, sizeof(added.where));
	fill_hole(cases, is_full ? 0 : cases->count - 1, &added);
}

/*
 * Another span begins, so the records with its key are no longer an earlier case's. In a longer
 * list, the search would cost too much. The cases past it only select more records.
 */
static void note_reuse(case_list *cases, const struct ftd_span *span)
{
	FOR_EACH_OF(struct latency_case, earlier, cases->items,
	            MIN(cases->count, MAX_SEARCHED_CASES)) {
		if (!earlier->until && earlier->key == as_open(span)->key)
			earlier->until = MAX(span->start - 1, earlier->span.end);
	}
}

/* `last_time` is the trace's. */
static void sort_cases(case_list *cases, uint64_t last_time)
{
	FOR_EACH(struct latency_case, each, cases) {
		if (!each->until)
			each->until = MAX(last_time, each->span.end);
	}
	LIST_SORT(cases, compare_cases);
}

/* ---- The pass ---- */

static void keep_first_record(void *context, const struct ftd_span *span,
                              const struct ftd_record *record)
{
	struct latency *latency = context;
	struct ftd_record *first = calloc(1, sizeof(*first) + record->size + READ_SLACK);

	if (latency->kind->has_aftermath) {
		note_reuse(&latency->worst, span);
		note_reuse(&latency->worst_failed, span);
	}
	if (!model_allocated(&latency->whole->spans->model, first))
		return;
	record_copy(first, record, memcpy(first + 1, record->data, record->size));
	as_open(span)->first = first;
}

static void add_open(struct latency *latency, const struct ftd_span *span)
{
	struct latencies *whole = latency->whole;
	struct ftd_record *first = as_open(span)->first;
	uint64_t counted = whole->open.counted;
	/* The oldest allocations are seldom the leak, so those of the largest group are shown. */
	bool shows_largest = span->kind == FTD_SPAN_ALLOC && whole->question->open;

	latency->longest_open = MAX(latency->longest_open, span->duration);
	if (whole->has_groups && !shows_largest)
		add_case(latency, &latency->oldest_open, span, first);
	if (!whole->question->open || whole->open.error.code)
		return;
	if (!first) {
		whole->open.left_out++;
		return;
	}
	whole->open.label = group_name(latency, span);
	count_add(&whole->open, first);
	/* Which group that is shows only at the end, so the spans are kept until then. */
	whole->spans->model.keeps_ended = shows_largest;
	*span_note(span) = whole->open.counted > counted ? whole->open.last_group : 0;
}

static void take_span(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct latency *latency = context;
	struct latencies *whole = latency->whole;
	struct model *model = &whole->spans->model;

	/* A wake-up that is part of a longer wait counts only where that wait does not. */
	if ((span->kind != latency->kind->id && span->parent) || !spans_selects(whole->spans, span))
		return;
	latency->fates[span->fate]++;
	if (UNLIKELY(span->fate == FTD_SPAN_OPEN))
		add_open(latency, span);
	if (span->fate != FTD_SPAN_WHOLE)
		return;
	model->out_of_memory |= !spread_add(&latency->all, span->duration);
	add_case(latency, &latency->worst, span, record);
	if (whole->has_groups) {
		latency->bins[bin_of(span->duration)]++;
		model->out_of_memory |= !add_to_group(latency, span);
		if (failure_of(latency->kind, span))
			add_case(latency, &latency->worst_failed, span, record);
	}
	if (UNLIKELY(whole->each_case)) {
		struct latency_case measured = describe_case(latency, span);

		whole->each_case(whole->context, &measured);
	}
}

bool latency_watch(struct latency *latency, struct renderer *renderer, struct ftd_error *error)
{
	const struct ftd_question *question = latency->whole->question;
	const struct span_kind *kind = latency->kind;
	struct span_watcher watcher = { counted_kinds(kind), .context = latency, .end = take_span };
	struct count *open = &latency->whole->open;

	if (question->open || (kind->is_request && question->kind))
		watcher.begin = keep_first_record;
	if (question->open && !count_init(open, NULL, question, renderer, error))
		return false;
	/* Unless the question names keys, the open spans are counted by their kind's groups. */
	if (!question->by)
		open->keys[0] = (struct count_key){ kind->group, KEY_LABEL };
	if (!open->sum && kind->id == FTD_SPAN_ALLOC)
		open->sum = "bytes_alloc";
	return spans_watch(latency->whole->spans, &watcher, error);
}

/* ---- The result ---- */

static int compare_groups(const void *a, const void *b)
{
	const struct latency_group *first = a, *second = b;

	return first->spread.most != second->spread.most
	               ? COMPARE(second->spread.most, first->spread.most)
	               : compare_texts(first->term.text, second->term.text);
}

static int compare_totals(const void *a, const void *b)
{
	const struct latency_group *first = a, *second = b;

	return first->spread.total != second->spread.total
	               ? COMPARE(second->spread.total, first->spread.total)
	               : compare_groups(a, b);
}

static int compare_costs(const void *a, const void *b)
{
	const struct lock_cost *first = a, *second = b;

	return first->total != second->total ? COMPARE(second->total, first->total)
	                                     : COMPARE(first->key, second->key);
}

static int compare_failures(const void *a, const void *b)
{
	const struct failure *first = a, *second = b;
	int by_name = strcmp(first->group, second->group);

	return first->count != second->count ? COMPARE(second->count, first->count)
	       : by_name                     ? by_name
	                                     : COMPARE(first->number, second->number);
}

bool latency_sort(struct latency *latency, struct ftd_error *error)
{
	const struct spans *spans = latency->whole->spans;
	const struct count_group *largest = latency->whole->open.groups.map.items;

	FOR_EACH(struct task_tally, task, &latency->tasks) {
		if (!retire_task(latency, task))
			return error_no_memory(error);
	}
	for (const struct open_span *span = spans->model.ended_spans; span;
	     span = span->next_spare) {
		if (largest && span->note == largest->term.key)
			add_case(latency, &latency->oldest_open, &span->is, span->first);
	}
	map_sort(&latency->groups.map, sizeof(struct latency_group),
	         latency->kind->ranks_by_total ? compare_totals : compare_groups);
	map_sort(&latency->failures, sizeof(struct failure), compare_failures);
	map_sort(&latency->locks, sizeof(struct lock_cost), compare_costs);
	map_sort(&latency->waiters, sizeof(struct lock_cost), compare_costs);
	sort_cases(&latency->worst, spans_time(spans));
	sort_cases(&latency->worst_failed, spans_time(spans));
	sort_cases(&latency->oldest_open, spans_time(spans));
	return spans_check(spans, error);
}

void latency_free(struct latency *latency)
{
	FOR_EACH(struct task_tally, task, &latency->tasks)
		spread_free(&task->spread);
	FOR_EACH(struct latency_group, group, &latency->groups.map)
		spread_free(&group->spread);
	free(latency->worst.items);
	free(latency->worst_failed.items);
	free(latency->oldest_open.items);
	map_free(&latency->locks);
	map_free(&latency->waiters);
	map_free(&latency->tasks);
	dictionary_free(&latency->groups);
	map_free(&latency->failures);
	spread_free(&latency->all);
}
