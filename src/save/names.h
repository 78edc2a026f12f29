/*
 * Copies saved_cmdlines and saved_tgids. The kernel remembers few tasks (128 by default), so over a
 * long save each copy keeps the tasks that the one before it had.
 * These borrow the job for the length of a call.
 */
#pragma once

#include "save/job.h"

/* Failures are only warnings. */
void save_task_names(struct save_job *job);
