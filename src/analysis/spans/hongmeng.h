/*
 * HongMeng's scheduler differs from Linux's in ways that its lines must keep, and exports with
 * them. It puts a switch's record in the task that comes next. Its idle tasks are 0 in a switch's
 * fields, but make records under pids of their own. This hides both from the rest of the engine.
 */
#pragma once

#include "analysis/spans/model.h"

/* The pid that Linux would have given the record. `idle_pid` is its CPU's, and starts as 0. */
static inline int32_t linux_pid_of(const struct hit *hit, int32_t *idle_pid)
{
	const struct ftd_record *record = hit->record;
	char next_comm[COMM_SIZE];

	if (hit->rule->action != ACT_SWITCH)
		return record->pid == *idle_pid ? 0 : record->pid;
	int32_t pid = (int32_t)hit_integer(hit, SWITCH_PREV_PID);

	record_copy_comm(record, hit->rule->fields[SWITCH_COMM], next_comm);
	if (pid != record->pid && !hit_integer(hit, SWITCH_PID) && equal(record->comm, next_comm)) {
		*idle_pid = record->pid;
		hit->model->has_foreign_priorities = true;
	}
	return pid;
}
