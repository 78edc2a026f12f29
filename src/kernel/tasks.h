/*
 * The side file `tasks`: what tasks were doing when the capture was taken, also those that the
 * trace does not show. A dump lists every thread, and `save` those that are blocked or stopped.
 *
 *     clock local -248113202
 *     now 14210331870
 *     task pid=174 tgid=174 ppid=1 state=D cpu=1 since=4100200300 lock=mutex owner=175 comm=db a
 *             ext4_buffered_write_iter+0x3c/0x100 [ext4]
 *             vfs_write+0x28d/0x440
 *
 * Times are nanoseconds on the log's clock, and the `clock` lines are as in the log (log.h). Only
 * `pid` and `state` must be there. `comm` comes last, and is escaped as the log's text is. A frame
 * is a tab and a line of /proc/PID/stack without its "[<0>] ". Other lines and keys are skipped.
 *
 * Whoever reads the list frees it. Its views point into the contents.
 */
#pragma once

#include "kernel/facts.h"

struct listed_task {
	int32_t pid, tgid, ppid; /* 0 if unknown. The parent is a process, as in /proc */
	char comm[COMM_SIZE];
	char state;        /* as in /proc/PID/stat: R, S, D, T, t, X, Z, P or I */
	bool is_on_cpu;    /* on_cpu=1. If not, a task in state R waits for its CPU */
	bool is_kthread;   /* kthread=1 */
	int32_t cpu;       /* where it runs, waits or last ran; -1 if unknown */
	uint64_t since;    /* when it came to be so, on the trace's clock; 0 if unknown */
	uint64_t elapsed;  /* nanoseconds from then until `now`, on any trace clock; or 0 */
	struct view lock;  /* the kind that it waits for: mutex, rwsem, rt_mutex, flock or empty */
	int32_t owner;     /* the task that holds that lock; 0 if unknown */
	struct view stack; /* for take_frame; empty if unknown */
	struct view line;  /* as the file has it */
};

struct task_list {
	LIST(struct listed_task) tasks; /* in order of pid; empty if the capture has no such file */
	uint64_t now;                   /* when it was made, on the trace's clock; 0 if unknown */
	struct view heading;            /* the lines before the first task */
};

/* A dump's tasks are walked on the first call. The list must be freed even if it fails. */
bool task_list_read(struct task_list *list, struct facts *facts, struct ftd_error *error);
void task_list_free(struct task_list *list);
/* NULL if it is not listed. */
const struct listed_task *task_list_find(const struct task_list *list, int32_t pid);

struct stack_frame {
	struct view text;     /* "ext4_sync_file+0x1c/0x3a0 [ext4]" */
	struct view function; /* "ext4_sync_file" */
};

/* The innermost comes first. As in /proc, the scheduler's own functions are left out. */
bool take_frame(struct view *stack, struct stack_frame *frame);
