/* The calls of the function graph tracer. */
#include "analysis/spans/engine.h"

/*
 * The kernel lowers a task's depth before it records the return. An interrupt in between makes its
 * calls at the depth of the one that is still open.
 */
static bool interrupts_return(const struct hit *hit, const struct open_span *top, int32_t depth)
{
	return top->is.depth == depth && (!top->is.parent || top->is.parent->depth < depth) &&
	       hit_has_flag(hit, FLAG_IRQS_OFF) && top->is.id != hit_integer(hit, FIELD_FUNCTION);
}

void act_call(const struct hit *hit)
{
	struct open_span **top = &hit->task->open->stacks[STACK_CALLS];
	int32_t depth = (int32_t)hit_integer(hit, FIELD_DEPTH);

	while (UNLIKELY(*top && (*top)->is.depth >= depth) && !interrupts_return(hit, *top, depth))
		stack_abandon(hit->model, hit->task, STACK_CALLS);
	struct open_span *span = depth > MAX_DEPTH || depth < -MAX_DEPTH ? NULL : span_new_at(hit);

	if (UNLIKELY(!span))
		return;
	span->is.id = hit_integer(hit, FIELD_FUNCTION);
	span->is.depth = depth;
	stack_push(hit, STACK_CALLS, span);
}

/*
 * The time in the calls that this one made, which returned before it. Its task keeps a stack of the
 * calls whose caller has not yet returned. Those at one depth share a span there, which has the
 * first one's calltime and the sum of their durations.
 */
static uint64_t take_returned_calls(const struct hit *hit, const struct ftd_span *call)
{
	uint64_t called = hit_integer(hit, FIELD_CALLTIME), children = 0;
	struct open_span *top;

	while ((top = hit->task->open->returned) && top->is.depth > call->depth) {
		children += top->is.start >= called ? top->is.duration : 0;
		hit->task->open->returned = as_open(top->is.parent);
		span_make_spare(hit->model, top);
	}
	if (top && top->is.depth == call->depth) {
		top->is.duration += call->duration;
	} else if ((top = span_new_at(hit))) {
		top->is = *call;
		top->is.start = called;
		top->is.parent = (struct ftd_span *)hit->task->open->returned;
		hit->task->open->returned = top;
	}
	return children;
}

/* With tracing_thresh the kernel records no entries, and a return has both of its call's times. */
static void measure_lone_return(const struct hit *hit, struct open_span *span)
{
	struct model *model = hit->model;
	struct ftd_span *call = &span->is;

	if (call->depth > MAX_DEPTH || call->depth < -MAX_DEPTH)
		return;
	call->children = take_returned_calls(hit, call);
	/* A gap may hide calls inside it. */
	if (model->blind_lanes || call->start < model->gap_end)
		return;
	call->fate = FTD_SPAN_WHOLE;
	span_begin(hit, span);
}

void act_return(const struct hit *hit)
{
	struct model *model = hit->model;
	struct open_span **top = &hit->task->open->stacks[STACK_CALLS], *span;
	int32_t depth = (int32_t)hit_integer(hit, FIELD_DEPTH);
	uint64_t function = hit_integer(hit, FIELD_FUNCTION);
	uint64_t called = hit_integer(hit, FIELD_CALLTIME);
	uint64_t returned = hit_integer(hit, FIELD_RETTIME);

	while (*top && UNLIKELY((*top)->is.depth > depth ||
	                        ((*top)->is.depth == depth && (*top)->is.id != function)))
		stack_abandon(model, hit->task, STACK_CALLS);
	if (LIKELY(*top && (*top)->is.depth == depth)) {
		span = stack_pop(hit->task, STACK_CALLS,
		                 returned < called ? FTD_SPAN_VOID : FTD_SPAN_WHOLE, model->now);
	} else {
		span = stack_end(hit, STACK_CALLS, false);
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
