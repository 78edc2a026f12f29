/* How records move the model's tasks between running, waiting and sleeping. */
#pragma once

#include "analysis/spans/model.h"

/* The task that made a record, where that is not the one that its CPU was known to have. */
struct traced_task *task_of_record(const struct cue *cue);

void act_switch(const struct cue *cue);
void act_wake(const struct cue *cue);
void act_migrate(const struct cue *cue);
void act_fork(const struct cue *cue);
