/*
 * What each task was called, and when. perf writes down the names that tasks had at the start, then
 * each fork and each new name. These reach the file out of order, so they wait here until all that
 * came before them has arrived.
 *
 * The struct starts zeroed but for `error`, in which a failure sticks.
 */
#pragma once

#include "contents/contents.h"
#include "input/perf/records.h"

struct perf_names {
	struct ftd_error *error;
	LIST(struct name_change) waiting;
	uint64_t changes; /* so far */
	struct map tasks;
	struct arena histories;

	struct map tids; /* by the kernel's own number, of the tasks that have another in perf's */
	/* Above 0, most samples' IDs are not the kernel's own: perf ran in a PID namespace. */
	int64_t foreign_ids;
};

/* Takes a PERF_RECORD_COMM or a PERF_RECORD_FORK. */
void perf_names_read(struct perf_names *names, const struct perf_events *events,
                     struct perf_record record, uint64_t time);
/* A sample showed that the kernel's own number for this task is `pid`. */
void perf_names_add_ids(struct perf_names *names, int32_t tgid, int32_t tid, int32_t pid);
/* Applies up to `most` changes from before `horizon`. */
void perf_names_settle(struct perf_names *names, uint64_t horizon, size_t most);
/* By the kernel's own numbers; 0 if unknown. */
int32_t perf_names_tgid(const struct perf_names *names, int32_t pid);
/* Writes each task's last name and its thread group as side files. */
void perf_names_describe(const struct perf_names *names, struct contents *contents);
void perf_names_free(struct perf_names *names);

/* A name, and the time that it holds until. It lasts until the names are settled again. */
struct name_in_use {
	const char *comm; /* COMM_SIZE bytes; empty if unknown */
	uint64_t until;
};

/* `tid` and `pid` are as in a perf_sample. */
struct name_in_use perf_names_find(const struct perf_names *names, int32_t tid, int32_t pid,
                                   uint64_t time);
