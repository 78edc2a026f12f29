#include "analysis/latency.h"

#include "analysis/spans/filter.h"
#include "analysis/spans/locks.h"
#include "base/digits.h"
#include "base/lines.h"

struct first_record {
	struct ftd_record record;
	const char *group; /* of its span, once that has ended */
	uint8_t data[];
};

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

static bool add_lock_cost(struct map *costs, uint64_t key, const struct ftd_span *span,
                          const char *group)
{
	struct lock_cost *cost = map_add(costs, key, sizeof(*cost));

	if (!cost)
		return false;
	if (span->duration >= cost->longest) {
		*cost = (struct lock_cost){ key,
			                    span->id,
			                    cost->count,
			                    cost->total,
			                    span->duration,
			                    lock_type_name(span),
			                    lock_has_caller(span) ? group : cost->caller,
			                    span->pid,
			                    "" };
		memcpy(cost->comm, span->comm, COMM_SIZE);
	}
	cost->count++;
	cost->total += span->duration;
	return true;
}

static bool add_to_group(const struct latencies *latencies, struct latency *latency,
                         const struct ftd_span *span)
{
	bool is_task_state = latency->kind->is_task_state;

	if (is_task_state && !latencies->groups_tasks_by_name)
		return add_to_task(latency, span);
	struct latency_group *group = find_group(latency, is_task_state ? span->comm : span->name);
	int number = failure_of(latency->kind, span);

	if (!group || !spread_add(&group->spread, span->duration))
		return false;
	if (span->kind == FTD_SPAN_LOCK &&
	    (!add_lock_cost(&latency->locks, span->id, span, group->term.text.data) ||
	     !add_lock_cost(&latency->waiters, scatter(span->id) + (uint32_t)span->pid, span,
	                    group->term.text.data)))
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

static bool add_to_worst(const struct latencies *latencies, const struct span_kind *kind,
                         case_list *cases, const struct ftd_span *span,
                         const struct ftd_record *record)
{
	char room[TASK_NAME_SIZE];

	if (LIKELY(!cases_want(cases, latencies->worst_limit, span)))
		return true;
	struct latency_case added = case_describe(latencies->spans, kind, span, room);

	if (record && (kind->is_request || kind->has_address))
		spans_key_filter(latencies->spans, record, added.where, sizeof(added.where));
	return cases_add(cases, latencies->worst_limit, &added);
}

static void add_unmeasured(struct latencies *latencies, struct latency *latency,
                           const struct ftd_span *span, struct first_record *first)
{
	char room[TASK_NAME_SIZE];

	if (span->fate != FTD_SPAN_OPEN)
		return;
	latency->longest_open = MAX(latency->longest_open, span->duration);
	if (latencies->has_groups)
		latencies->out_of_memory |=
			!add_to_worst(latencies, latency->kind, &latency->oldest_open, span,
		                      first ? &first->record : NULL);
	if (!latencies->open || latencies->open->error.code)
		return;
	if (!first) {
		latencies->open->left_out++;
		return;
	}
	first->group =
		latency->kind->is_task_state ? task_name(span->comm, span->pid, room) : span->name;
	count_add(latencies->open, &first->record);
}

static bool add_details(struct latencies *latencies, struct latency *latency,
                        const struct ftd_span *span, const struct ftd_record *record)
{
	latency->bins[bin_of(span->duration)]++;
	return add_to_group(latencies, latency, span) &&
	       (!failure_of(latency->kind, span) ||
	        add_to_worst(latencies, latency->kind, &latency->worst_failed, span, record));
}

/* `record` is its last one, or NULL. */
HOT_INLINE void add_span(struct latencies *latencies, struct latency *latency,
                         const struct ftd_span *span, const struct ftd_record *record,
                         struct first_record *first)
{
	latency->fates[span->fate]++;
	if (UNLIKELY(span->fate != FTD_SPAN_WHOLE))
		add_unmeasured(latencies, latency, span, first);
	if (span->fate != FTD_SPAN_WHOLE || latencies->out_of_memory)
		return;
	latencies->out_of_memory =
		!spread_add(&latency->all, span->duration) ||
		(latencies->has_groups && !add_details(latencies, latency, span, record)) ||
		!add_to_worst(latencies, latency->kind, &latency->worst, span, record);
	if (UNLIKELY(latencies->each_case)) {
		char room[TASK_NAME_SIZE];
		struct latency_case measured =
			case_describe(latencies->spans, latency->kind, span, room);

		latencies->each_case(latencies->context, &measured);
	}
}

/* FTD_SPAN_BIT values */
static uint32_t counted_kinds(const struct span_kind *kind)
{
	return FTD_SPAN_BIT(kind->id) | kind->includes;
}

/* Only for a question of one kind. */
static void keep_first_record(void *context, const struct ftd_span *span,
                              const struct ftd_record *record)
{
	struct latencies *latencies = context;
	struct latency *latency = latencies->kinds.items;

	if (latency->kind->has_aftermath) {
		cases_note_reuse(&latency->worst, span);
		cases_note_reuse(&latency->worst_failed, span);
	}
	if (!record)
		return;
	struct first_record *first = calloc(1, sizeof(*first) + record->size + READ_SLACK);

	if (!first || !map_set_pointer(&latencies->first_records, (uintptr_t)span, first)) {
		latencies->out_of_memory = true;
		free(first);
		return;
	}
	first->record = *record;
	first->record.data = memcpy(first->data, record->data, record->size);
}

static void take_span(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct latencies *latencies = context;
	struct first_record *first =
		UNLIKELY(latencies->first_records.count)
			? map_find_pointer(&latencies->first_records, (uintptr_t)span)
			: NULL;
	uint32_t rest = !latencies->has_selection || spans_selects(latencies->spans, span)
	                        ? latencies->counted_by[span->kind]
	                        : 0;

	for (; rest; rest &= rest - 1) {
		struct latency *latency = &latencies->kinds.items[__builtin_ctz(rest)];

		/* A wake-up that is part of a longer wait counts only where that wait does not. */
		if (span->kind == latency->kind->id || !span->parent)
			add_span(latencies, latency, span, record, first);
	}
	if (UNLIKELY(first)) {
		map_remove_pointer(&latencies->first_records, (uintptr_t)span);
		free(first);
	}
}

static void print_group(const struct ftd_record *record, struct text *out)
{
	text_puts(out, ((const struct first_record *)record)->group);
}

bool latencies_count_open(struct latencies *latencies, struct renderer *renderer,
                          struct ftd_error *error)
{
	const struct span_kind *kind = latencies->kinds.items->kind;
	struct count *count = latencies->open;

	if (!count_init(count, NULL, latencies->question, renderer, error))
		return false;
	if (!latencies->question->by)
		count->keys[0] = (struct count_key){ kind->group, print_group };
	if (!count->sum && kind->id == FTD_SPAN_ALLOC)
		count->sum = "bytes_alloc";
	return true;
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
	if (question->open && latency_asks_for_all(question))
		return error_set(error, FTD_ERR_USAGE,
		                 "`.open` needs a kind, such as alloc or syscall");
	if (!question->open && (question->by || question->sum || question->stats))
		return error_set(
			error, FTD_ERR_USAGE,
			"`.by`, `.sum` and `.stats` are for the spans that never ended; add `.open`");
	latencies->spans = spans;
	latencies->has_selection = spans_filter(spans)->selection;
	for (const struct span_kind *kind = span_kinds; kind < span_kinds + span_kind_count;
	     kind++) {
		if (!is_asked_for(question, kind))
			continue;
		struct latency *latency = LIST_ADD(&latencies->kinds);

		if (!latency)
			return error_no_memory(error);
		latency->kind = kind;
		if (latencies->open || (kind->is_request && question->kind))
			watcher.begin = keep_first_record;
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

static void sort_items(struct map *map, size_t size, int (*compare)(const void *, const void *))
{
	if (map->count)
		qsort(map->items, map->count, size, compare);
}

/* False if memory runs out. */
static bool sort(struct latency *latency, uint64_t last_time)
{
	struct task_tally *tasks = latency->tasks.items;

	for (size_t i = 0; i < latency->tasks.count; i++) {
		if (!retire_task(latency, &tasks[i]))
			return false;
	}
	sort_items(&latency->groups.map, sizeof(struct latency_group),
	           latency->kind->ranks_by_total ? compare_totals : compare_groups);
	sort_items(&latency->failures, sizeof(struct failure), compare_failures);
	sort_items(&latency->locks, sizeof(struct lock_cost), compare_costs);
	sort_items(&latency->waiters, sizeof(struct lock_cost), compare_costs);
	cases_sort(&latency->worst, last_time);
	cases_sort(&latency->worst_failed, last_time);
	cases_sort(&latency->oldest_open, last_time);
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
	cases_free(&latency->worst);
	cases_free(&latency->worst_failed);
	cases_free(&latency->oldest_open);
	map_free(&latency->locks);
	map_free(&latency->waiters);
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
		latencies->out_of_memory =
			latencies->out_of_memory || !sort(&kinds[i], spans_time(latencies->spans));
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
	if (latencies->open && latencies->open->error.code)
		return error_copy(error, &latencies->open->error);
	return !latencies->open || count_finish(latencies->open, error);
}

void latencies_free(struct latencies *latencies)
{
	for (size_t i = 0; i < latencies->kinds.count; i++)
		latency_free(&latencies->kinds.items[i]);
	free(latencies->kinds.items);
	for (size_t i = 0; i < latencies->first_records.count; i++)
		free(map_pointer_at(&latencies->first_records, i));
	map_free(&latencies->first_records);
}
