/* How records move the model's tasks between running, waiting and sleeping. */
#pragma once

#include "analysis/spans/model.h"

/* The task that made a record, where that is not the one that its CPU was known to have. */
struct traced_task *task_of_record(const struct hit *hit, int32_t pid);

void act_switch(const struct hit *hit);
void act_wake(const struct hit *hit);
void act_migrate(const struct hit *hit);
void act_fork(const struct hit *hit);
void act_describe(const struct hit *hit);
