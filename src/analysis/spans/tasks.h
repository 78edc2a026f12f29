/*
 * Finding tasks and CPUs, and ending what they have open (tasks.c). Moving tasks between running,
 * waiting and sleeping, as records say (scheduler.c). The model owns every task.
 */
#pragma once

#include "analysis/spans/model.h"

void task_init(struct traced_task *task, int32_t pid);
struct traced_task *task_find(const struct model *model, int32_t pid);
/* Finds or adds it. Each CPU has an idle task of its own. NULL if memory runs out. */
struct traced_task *task_get(const struct hit *hit, int32_t pid);

/* The name on its lines has changed, as it does after an exec. */
void task_follow_name(struct traced_task *task, const struct ftd_record *record);

/* The caller tells the watcher, once the span is filled in. NULL if memory runs out. */
struct open_span *task_begin_state(struct model *model, struct traced_task *task,
                                   enum ftd_span_kind kind);
void task_end_state(struct model *model, struct traced_task *task, enum ftd_span_fate fate,
                    uint64_t end, const struct ftd_record *record);
void task_leave_cpu(struct model *model, struct traced_task *task);

/* Ends all that the task has open, and forgets its state. */
void task_clear(struct model *model, struct traced_task *task, enum ftd_span_fate fate,
                uint64_t end);
/* Voids what the task has open, if a CPU that could have run it has been blind. */
void task_settle(struct model *model, struct traced_task *task);
/* Likewise, and also what is otherwise doubted only when the task next makes a record. */
void task_settle_all(struct model *model, struct traced_task *task);
/* Clears the task and frees it. */
void task_remove(struct model *model, struct traced_task *task, enum ftd_span_fate fate,
                 uint64_t end);

/* NULL if the capture has no such CPU. */
struct traced_cpu *cpu_find(const struct model *model, uint64_t number);
/* Its task has made a record, so the one that was leaving has left. */
void cpu_finish_switch(struct model *model, struct traced_cpu *cpu);
/* Voids what is open on a CPU whose next records are missing. */
void cpu_lose_track(struct model *model, struct traced_cpu *cpu);

/* The task that made a record, where that is not the one that its CPU was known to have. */
struct traced_task *task_of_record(const struct hit *hit, int32_t pid);

void act_switch(const struct hit *hit);
void act_wake(const struct hit *hit);
void act_migrate(const struct hit *hit);
void act_fork(const struct hit *hit);
void act_describe(const struct hit *hit);
