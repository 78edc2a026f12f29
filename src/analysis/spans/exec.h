/* What an exec does to a task: it gets another name, and may get another pid. */
#pragma once

#include "analysis/spans/names.h"

static inline bool is_exec_name(const char *syscall)
{
	return starts_with(syscall, "execve");
}

/* A record has another pid than its CPU's task. If an exec explains that, the task gets the pid. */
void exec_follow_pid(const struct hit *hit, int32_t pid);
void act_exec(const struct hit *hit);
