/* The calls of the function graph tracer. */
#include "analysis/spans/stacks.h"

/*
 * The kernel lowers a task's depth before it records the return. An interrupt in between makes its
 * calls at the depth of the one that is still open.
 */
static bool interrupts_return(const struct hit *hit, const struct open_span *top, int32_t depth)
{
	return top->is.depth == depth && (!top->is.parent || top->is.parent->depth < depth) &&
	       hit_has_flag(hit, FLAG_IRQS_OFF) && top->is.id != hit_integer(hit, CALL_FUNCTION);
}

void act_call(const struct hit *hit)
{
	struct open_span **top = &hit->task->stacks[STACK_CALLS];
	int32_t depth = (int32_t)hit_integer(hit, CALL_DEPTH);

	while (UNLIKELY(*top && (*top)->is.depth >= depth) && !interrupts_return(hit, *top, depth))
		stack_abandon(hit->model, hit->task, STACK_CALLS);
	struct open_span *span = depth > MAX_DEPTH || depth < -MAX_DEPTH ? NULL : span_new_at(hit);

	if (UNLIKELY(!span))
		return;
	span->is.id = hit_integer(hit, CALL_FUNCTION);
	span->is.depth = depth;
	stack_push(hit, STACK_CALLS, span);
}

/* NULL if memory runs out. */
static returned_list *returned_calls_of(const struct hit *hit)
{
	struct model *model = hit->model;
	returned_list *returned = map_find_pointer(&model->returned, (uintptr_t)hit->task);

	if (returned)
		return returned;
	returned = calloc(1, sizeof(*returned));
	if (returned && map_set_pointer(&model->returned, (uintptr_t)hit->task, returned))
		return returned;
	free(returned);
	model->out_of_memory = true;
	return NULL;
}

/* The time in the calls that this one made, which returned before it. */
static uint64_t take_returned_calls(const struct hit *hit, struct returned_calls own)
{
	returned_list *returned = returned_calls_of(hit);
	struct returned_calls *last = NULL;
	uint64_t children = 0;

	if (!returned)
		return 0;
	for (; returned->count; returned->count--) {
		last = &returned->items[returned->count - 1];
		if (last->depth <= own.depth)
			break;
		children += last->start >= own.start ? last->time : 0;
	}
	if (last && last->depth == own.depth)
		last->time += own.time;
	else if ((last = LIST_ADD(returned)))
		*last = own;
	hit->model->out_of_memory |= !last;
	return children;
}

/* With tracing_thresh the kernel records no entries, and a return has both of its call's times. */
static void measure_lone_return(const struct hit *hit, struct open_span *span)
{
	struct model *model = hit->model;
	struct ftd_span *call = &span->is;

	if (call->depth > MAX_DEPTH || call->depth < -MAX_DEPTH)
		return;
	call->children = take_returned_calls(
		hit, (struct returned_calls){ call->depth, hit_integer(hit, CALL_CALLTIME),
	                                      call->duration });
	/* A gap may hide calls inside it. */
	if (model->blind_lanes || call->start < model->gap_end)
		return;
	call->fate = FTD_SPAN_WHOLE;
	span_begin(model, span, hit->record);
}

void act_return(const struct hit *hit)
{
	struct model *model = hit->model;
	struct open_span **top = &hit->task->stacks[STACK_CALLS], *span;
	int32_t depth = (int32_t)hit_integer(hit, CALL_DEPTH);
	uint64_t function = hit_integer(hit, CALL_FUNCTION);
	uint64_t called = hit_integer(hit, CALL_CALLTIME);
	uint64_t returned = hit_integer(hit, CALL_RETTIME);

	while (*top && UNLIKELY((*top)->is.depth > depth ||
	                        ((*top)->is.depth == depth && (*top)->is.id != function)))
		stack_abandon(model, hit->task, STACK_CALLS);
	if (LIKELY(*top && (*top)->is.depth == depth)) {
		span = stack_pop(hit->task, STACK_CALLS,
		                 returned < called ? FTD_SPAN_VOID : FTD_SPAN_WHOLE, model->now);
	} else {
		span = end_without_begin(hit);
		if (!span)
			return;
		span->is.id = function;
		span->is.depth = depth;
		span->is.parent = (struct ftd_span *)*top;
	}
	if (model->capture->facts->durations_are_ns && span->is.fate != FTD_SPAN_VOID &&
	    returned >= called) {
		span->is.duration = returned - called;
		if (UNLIKELY(model->capture->facts->lacks_times))
			span->is.off_cpu = 0;
		if (span->is.fate == FTD_SPAN_NO_BEGIN)
			span->is.start -= MIN(span->is.duration, span->is.start);
		if (UNLIKELY(model->has_returns_only) && span->is.fate == FTD_SPAN_NO_BEGIN)
			measure_lone_return(hit, span);
	}
	span_release(model, span, hit->record);
}
