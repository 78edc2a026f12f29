/*
 * The latency of one kind of span, or of each: its spread in all and for each group, its failures,
 * its worst cases, and how many could not be measured. It copies what it keeps, so it outlives the
 * engine that it watches.
 */
#pragma once

#include "analysis/count.h"
#include "analysis/latency_cases.h"
#include "analysis/spread.h"

struct latency_group {
	struct term term; /* its name */
	struct spread spread;
	uint64_t failed;
};

struct failure {
	uint64_t key, count;
	const char *group; /* its name */
	int number;        /* as failure_of() */
};

/* What a lock cost all its waiters, or one of them. */
struct lock_cost {
	uint64_t key, lock, count, total, longest;
	const char *type, *caller; /* of the longest wait; the caller may be NULL */
	int32_t pid;
	char comm[COMM_SIZE];
};

/* Bounds run 1, 2, 5, 10, 20 and so on. Bin N holds the durations below bound N, and no earlier. */
#define LATENCY_BINS 59
uint64_t latency_bound(size_t bin);

struct latency {
	const struct span_kind *kind;
	struct spread all;
	uint64_t bins[LATENCY_BINS], failed; /* only with groups */
	uint64_t fates[FTD_SPAN_EXITED + 1];
	uint64_t longest_open;
	struct dictionary groups;
	struct map failures;
	struct map tasks; /* by pid: those that have yet to join a group, since a name may change */
	struct map locks, waiters;                  /* of struct lock_cost */
	case_list worst, worst_failed, oldest_open; /* the last two only with groups */
};

/* Set the members before `spans`, and zero the rest. */
struct latencies {
	const struct ftd_question *question; /* its kind, or the user's own; with neither, all */
	bool has_groups;
	bool groups_tasks_by_name; /* whatever their pids */
	size_t worst_limit;
	/* If set, gets each span that is measured, as it ends. */
	void (*each_case)(void *context, const struct latency_case *measured);
	void *context;
	struct count *open; /* if set, gets the first record of each span that never ends */

	struct spans *spans;
	LIST(struct latency) kinds;
	/* For each enum ftd_span_kind, a bit for each of `kinds` that counts it. */
	uint32_t counted_by[MAX_SPAN_KINDS];
	struct map first_records; /* copies, by the address of their open span */
	bool has_selection, out_of_memory;
};

static inline bool latency_asks_for_all(const struct ftd_question *question)
{
	return !question->kind && !question->begin && !question->end && !question->key;
}

/* Joins the engine's pass, which the caller then reads and finishes. It must not be moved. */
bool latencies_watch(struct latencies *latencies, struct spans *spans, struct ftd_error *error);
/* Starts `open` by the question. Unless that names keys, they are the one kind's groups. */
bool latencies_count_open(struct latencies *latencies, struct renderer *renderer,
                          struct ftd_error *error);
/*
 * Keeps the kinds whose events are recorded, and sorts their groups, failures and cases, the worst
 * first. Fails if no kind is left.
 */
bool latencies_finish(struct latencies *latencies, struct ftd_error *error);
void latencies_free(struct latencies *latencies);
