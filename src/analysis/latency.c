#include "analysis/latency.h"

#include <stdio.h>

#include "base/digits.h"
#include "base/lines.h"

#define KIND(name) FTD_SPAN_BIT(FTD_SPAN_##name)
#define OF_TASKS (KIND(WAKEUP) | KIND(PREEMPTED) | KIND(BLOCKED))
#define SCHEDULER "sched:sched_switch and sched:sched_waking"
#define MAX_ERRNO 4095

struct task_tally {
	uint64_t key, serial;
	char comm[COMM_SIZE];
	struct spread spread;
};

const struct latency_kind latency_kinds[] = {
	{ "wakeup", KIND(WAKEUP), "wake-ups", "task", "tasks", SCHEDULER },
	{ "runnable", KIND(WAKEUP) | KIND(PREEMPTED), "waits for a CPU", "task", "tasks",
	  SCHEDULER },
	{ "blocked", KIND(BLOCKED), "blocked sleeps", "task", "tasks", SCHEDULER },
	{ "syscall", KIND(SYSCALL), "system calls", "call", "calls",
	  "raw_syscalls:sys_enter and raw_syscalls:sys_exit, or syscalls:*" },
	{ "irq", KIND(IRQ), "interrupts", "handler", "handlers",
	  "irq:irq_handler_entry and irq:irq_handler_exit" },
	{ "vector", KIND(VECTOR), "CPU interrupts", "vector", "vectors",
	  "irq_vectors:*, or ipi:ipi_entry and ipi:ipi_exit" },
	{ "softirq", KIND(SOFTIRQ), "softirqs", "handler", "handlers",
	  "irq:softirq_entry and irq:softirq_exit" },
	{ "work", KIND(WORK), "work items", "function", "functions",
	  "workqueue:workqueue_execute_start and workqueue:workqueue_execute_end" },
	{ "timer", KIND(TIMER), "timer functions", "function", "functions",
	  "timer:timer_expire_entry and timer:timer_expire_exit, or the same for hrtimer" },
	{ "block", KIND(BLOCK), "block requests", "device", "devices",
	  "block:block_rq_issue and block:block_rq_complete" },
	{ "marker", KIND(MARKER), "markers", "name", "names",
	  "markers, and write B|PID|NAME and E to trace_marker" },
};
const size_t latency_kind_count = ARRAY_SIZE(latency_kinds);
const struct latency_kind custom_latency = { "custom", KIND(CUSTOM), "spans", "key", "keys", NULL };

const struct latency_kind *latency_kind_find(const char *name, struct ftd_error *error)
{
	char names[200], *at = names;

	for (size_t i = 0; i < latency_kind_count; i++) {
		if (equal(latency_kinds[i].name, name))
			return &latency_kinds[i];
		at = stpcpy(stpcpy(at, i ? ", " : ""), latency_kinds[i].name);
	}
	error_set(error, FTD_ERR_USAGE,
	          "there is no kind of latency called '%.100s'; the kinds are %s", name, names);
	return NULL;
}

bool latency_is_recorded(const struct latency_kind *kind, const struct model *model)
{
	return kind->spans & model->begun & model->ended;
}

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

void latency_describe(struct latency_case *described, const struct model *model,
                      const struct ftd_span *span, char room[TASK_NAME_SIZE])
{
	*described = (struct latency_case){ .span = *span, .error = error_of(span) };
	described->span.parent = NULL;
	if (FTD_SPAN_BIT(span->kind) & OF_TASKS)
		described->span.name = task_name(span->comm, span->pid, room);
	described->has_holder =
		(span->kind == FTD_SPAN_WAKEUP || span->kind == FTD_SPAN_PREEMPTED) &&
		holder_of(model, span, &described->holder);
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

static bool add_to_group(struct latency *latency, const struct ftd_span *span)
{
	if (FTD_SPAN_BIT(span->kind) & OF_TASKS)
		return add_to_task(latency, span);
	struct latency_group *group = find_group(latency, span->name);
	int number = error_of(span);

	if (!group || !spread_add(&group->spread, span->duration))
		return false;
	if (!number)
		return true;
	struct failure *failure = map_add(
		&latency->failures, scatter(group->term.key) + (unsigned)number, sizeof(*failure));

	if (failure)
		*failure = (struct failure){ failure->key, group->term.key, failure->count + 1,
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

static bool add_to_worst(struct latency *latency, const struct model *model,
                         const struct ftd_span *span)
{
	bool is_full = latency->worst.count == latency->worst_limit;
	struct latency_case added;
	char room[TASK_NAME_SIZE];

	if (is_full &&
	    (!latency->worst.count || compare_spans(span, &latency->worst.items->span) >= 0))
		return true;
	latency_describe(&added, model, span, room);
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

void latency_add(struct latency *latency, const struct model *model, const struct ftd_span *span)
{
	latency->fates[span->fate]++;
	if (span->fate == FTD_SPAN_OPEN)
		latency->longest_open = MAX(latency->longest_open, span->duration);
	if (span->fate != FTD_SPAN_WHOLE || latency->out_of_memory)
		return;
	latency->bins[bin_of(span->duration)]++;
	latency->failed += error_of(span) != 0;
	latency->out_of_memory = !spread_add(&latency->all, span->duration) ||
	                         (latency->has_groups && !add_to_group(latency, span)) ||
	                         !add_to_worst(latency, model, span);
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

bool latency_sort(struct latency *latency)
{
	struct task_tally *tasks = latency->tasks.items;

	for (size_t i = 0; !latency->out_of_memory && i < latency->tasks.count; i++)
		latency->out_of_memory = !retire_task(latency, &tasks[i]);
	if (latency->out_of_memory)
		return false;
	if (latency->groups.map.count)
		qsort(latency->groups.map.items, latency->groups.map.count,
		      sizeof(struct latency_group), compare_groups);
	if (latency->failures.count)
		qsort(latency->failures.items, latency->failures.count, sizeof(struct failure),
		      compare_failures);
	LIST_SORT(&latency->worst, compare_cases);
	return true;
}

void latency_free(struct latency *latency)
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
