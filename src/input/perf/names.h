/*
 * What each task was called, and when. perf writes down the names that tasks had at the start, then
 * each fork and each new name. These reach the file out of order, so they wait here until all that
 * came before them has arrived.
 *
 * A zeroed struct is empty. Functions that return bool give false when memory runs out.
 */
#pragma once

#include "contents/contents.h"
#include "input/perf/records.h"

struct name_change {
	uint64_t time, order;
	int32_t tid;
	int32_t parent; /* whose name a new task takes; -1 if `comm` is the name */
	char comm[COMM_SIZE];
};

struct perf_names {
	LIST(struct name_change) waiting;
	uint64_t changes; /* so far */
	struct map tasks;

	struct map tids; /* by the kernel's own number, of the tasks that have another in perf's */
	/* Above 0, most samples' IDs are not the kernel's own: perf ran in a PID namespace. */
	int64_t foreign_ids;
};

bool perf_names_rename(struct perf_names *names, uint64_t time, int32_t tgid, int32_t tid,
                       struct view comm);
bool perf_names_fork(struct perf_names *names, uint64_t time, int32_t tgid, int32_t tid,
                     int32_t parent);
/* A sample showed that the kernel's own number for this task is `pid`. */
bool perf_names_add_ids(struct perf_names *names, int32_t tgid, int32_t tid, int32_t pid);
/* Applies the changes from before `horizon`. */
bool perf_names_settle(struct perf_names *names, uint64_t horizon);
/* By the kernel's own numbers; 0 if unknown. */
int32_t perf_names_tgid(const struct perf_names *names, int32_t pid);
/* Writes each task's last name and its thread group as side files. */
bool perf_names_describe(const struct perf_names *names, struct contents *contents);
void perf_names_free(struct perf_names *names);

/* A name, and the time that it holds until. It lasts until the names are settled again. */
struct name_in_use {
	const char *comm; /* COMM_SIZE bytes; empty if unknown */
	uint64_t until;
};

/* `tid` and `pid` are as in a perf_sample. */
struct name_in_use perf_names_find(const struct perf_names *names, int32_t tid, int32_t pid,
                                   uint64_t time);
