/* The spans that nest in one task: calls, system calls, handlers, work items and markers. */
#pragma once

#include "analysis/spans/model.h"

void act_call(const struct hit *hit);
void act_return(const struct hit *hit);
void act_enter_syscall(const struct hit *hit);
void act_leave_syscall(const struct hit *hit);
void act_enter_handler(const struct hit *hit);
void act_leave_handler(const struct hit *hit);
void act_marker(const struct hit *hit);
/* The task will not return to user space. */
void act_exit(const struct hit *hit);

/* Ends all of a stack's spans, though no record does. An `end` of 0 is each one's last trace. */
void stack_clear(struct model *model, struct traced_task *task, enum stack stack,
                 enum ftd_span_fate fate, uint64_t end);
/* A task that leaves its CPU is in no hard interrupt, so the exits of those were not recorded. */
void stack_drop_interrupts(struct model *model, struct traced_task *task);
/* Voids what could have ended on a blind CPU, in a trace that does not show where tasks run. */
void stack_drop_doubtful(struct model *model, struct traced_task *task, enum stack stack);
