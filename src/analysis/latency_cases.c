#include "analysis/latency_cases.h"

#include <stdio.h>

#include "analysis/spans/tasks.h"
#include "kernel/syscalls.h"

#define MAX_SEARCHED_CASES 128

const char *task_name(const char *comm, int32_t pid, char room[TASK_NAME_SIZE])
{
	snprintf(room, TASK_NAME_SIZE, "%.15s-%d", comm, pid);
	return room;
}

const char *failure_name(const struct ftd_capture *capture, int number,
                         char room[FAILURE_NAME_SIZE])
{
	const char *name = number > 0 ? errno_name(capture->facts->architecture, number) : NULL;

	snprintf(room, FAILURE_NAME_SIZE, number > 0 ? "errno %u" : "status %#x",
	         (unsigned)abs(number));
	return name ? name : room;
}

struct latency_case case_describe(const struct spans *spans, const struct span_kind *kind,
                                  const struct ftd_span *span, char room[TASK_NAME_SIZE])
{
	const struct model *model = spans_model(spans);
	struct latency_case described = {
		.span = *span,
		.kind = kind,
		.key = ((const struct open_span *)span)->key,
		.until = kind->has_aftermath ? 0 : span->end,
		.error = failure_of(kind, span),
		.has_result = kind->has_result && span->fate == FTD_SPAN_WHOLE &&
		              !ends_with(span->name, "sigreturn"),
	};

	described.span.parent = NULL;
	if (kind->is_task_state)
		described.span.name = task_name(span->comm, span->pid, room);
	if (FTD_SPAN_BIT(span->kind) & WAITS)
		described.has_holder =
			holder_of(model, span, ((const struct open_span *)span)->queue, span->end,
		                  &described.holder);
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

bool cases_add(case_list *cases, size_t limit, struct latency_case *added)
{
	bool is_full = cases->count == limit;

	if (is_full && compare_cases(added, cases->items) >= 0)
		return true;
	char *name = strdup(added->span.name);

	if (!name || (!is_full && !LIST_ADD(cases))) {
		free(name);
		return false;
	}
	if (is_full)
		free((char *)cases->items->span.name);
	added->span.name = name;
	fill_hole(cases, is_full ? 0 : cases->count - 1, added);
	return true;
}

/* In a longer list, the search would cost too much. Those past it only select more records. */
void cases_note_reuse(case_list *cases, const struct ftd_span *span)
{
	for (size_t i = 0; i < MIN(cases->count, MAX_SEARCHED_CASES); i++) {
		struct latency_case *earlier = &cases->items[i];

		if (!earlier->until && earlier->key == ((const struct open_span *)span)->key)
			earlier->until = MAX(span->start - 1, earlier->span.end);
	}
}

void cases_sort(case_list *cases, uint64_t last_time)
{
	for (size_t i = 0; i < cases->count; i++) {
		if (!cases->items[i].until)
			cases->items[i].until = MAX(last_time, cases->items[i].span.end);
	}
	LIST_SORT(cases, compare_cases);
}

void cases_free(case_list *cases)
{
	for (size_t i = 0; i < cases->count; i++)
		free((char *)cases->items[i].span.name);
	free(cases->items);
}
