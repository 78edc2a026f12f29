/* Waits for kernel locks. They pair by key, and a stack trace names their caller. */
#pragma once

#include "analysis/spans/model.h"

void act_contend(const struct hit *hit);
void act_acquire(const struct hit *hit);
void act_name_caller(const struct hit *hit);

/* Of a wait, as "mutex" or "spinlock". */
const char *lock_type_name(const struct ftd_span *span);

/* If not, the wait is named for the lock's address. */
static inline bool lock_has_caller(const struct ftd_span *span)
{
	return ((const struct open_span *)span)->has_caller;
}

/* What a function is in the stack of a task that waits. */
enum frame_role {
	FRAME_UNSEEN,
	FRAME_IS_CALLER,
	FRAME_LOCKS,
	FRAME_IS_SKIPPED, /* it traces or schedules */
};

enum frame_role frame_role_of(const char *function);
