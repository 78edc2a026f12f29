/* The spans that nest in one task: calls, system calls, handlers, work items and markers. */
#pragma once

#include "analysis/spans/open_span.h"

#define MAX_DEPTH 1024 /* far past the kernel's, so ends are not being recorded */

void act_call(const struct hit *hit);
void act_return(const struct hit *hit);
void act_enter_syscall(const struct hit *hit);
void act_leave_syscall(const struct hit *hit);
void act_enter_handler(const struct hit *hit);
void act_leave_handler(const struct hit *hit);
void act_marker(const struct hit *hit);
/* The task will not return to user space. */
void act_exit(const struct hit *hit);

static inline struct open_span *parent_of(const struct open_span *span)
{
	return (struct open_span *)span->is.parent;
}

HOT_INLINE void stack_push(const struct hit *hit, enum stack stack, struct open_span *span)
{
	span->is.parent = (struct ftd_span *)hit->task->stacks[stack];
	if (stack != STACK_CALLS && span->is.parent)
		span->is.depth = span->is.parent->depth + 1;
	hit->task->stacks[stack] = span;
	span_begin(hit->model, span, hit->record);
}

HOT_INLINE struct open_span *stack_pop(struct traced_task *task, enum stack stack,
                                       enum ftd_span_fate fate, uint64_t end)
{
	struct open_span *span = task->stacks[stack];

	task->stacks[stack] = parent_of(span);
	span->is.off_cpu = task->off_cpu - span->off_cpu_before;
	span_measure(span, fate, end);
	return span;
}

/* For the innermost span, which is over, though no record said when. */
void stack_abandon(struct model *model, struct traced_task *task, enum stack stack);
/* For an end that nothing began. NULL if memory runs out. */
struct open_span *end_without_begin(const struct hit *hit);
/* Ends all of a stack's spans, though no record does. An `end` of 0 is each one's last trace. */
void stack_clear(struct model *model, struct traced_task *task, enum stack stack,
                 enum ftd_span_fate fate, uint64_t end);
/* A task that leaves its CPU is in no hard interrupt, so the exits of those were not recorded. */
void stack_drop_interrupts(struct model *model, struct traced_task *task);
/* Voids what could have ended on a blind CPU, in a trace that does not show where tasks run. */
void stack_drop_doubtful(struct model *model, struct traced_task *task, enum stack stack);
