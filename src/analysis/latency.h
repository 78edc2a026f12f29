/*
 * The latency of one kind of span, or of each: its spread in all and for each group, its failures,
 * its worst cases, and how many could not be measured. It borrows names from the engine that it
 * watches, and is freed before that.
 */
#pragma once

#include "analysis/count.h"
#include "analysis/spans.h"

#define TASK_NAME_SIZE (COMM_SIZE + 12)
#define MAX_ERRNO 4095
/* Bounds run 1, 2, 5, 10, 20 and so on. Bin N holds the durations below bound N, and no earlier. */
#define LATENCY_BINS 59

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
	uint64_t key, count, total;
	struct ftd_span longest;   /* its id is the lock */
	const char *type, *caller; /* of that wait; the caller may be NULL */
};

/* A span with all that is said of it. */
struct latency_case {
	struct ftd_span span; /* it has no parent; a task's wait is named for the task */
	const struct span_kind *kind;
	int error; /* as failure_of() */
	bool has_holder;
	struct holder holder;
	struct noise noise;
	uint64_t key, until; /* its last record is not after `until`; 0 while that is unknown */
	char where[160];     /* a filter that passes a request's records, or "" */
};

/* Until it is sorted, a heap with the mildest on top. */
typedef LIST(struct latency_case) case_list;

struct latency {
	const struct span_kind *kind;
	struct latencies *whole;
	struct spread all;
	uint64_t bins[LATENCY_BINS], failed; /* only with groups */
	uint64_t fates[FTD_SPAN_EXITED + 1];
	uint64_t longest_open;
	struct dictionary groups;
	struct map failures;
	struct map tasks; /* by pid: those that have yet to join a group, since a name may change */
	struct map locks, waiters;                  /* of struct lock_cost */
	case_list worst, worst_failed, oldest_open; /* the last two only with groups */
	char task_name[TASK_NAME_SIZE];             /* the last that was needed */
};

/* Set the members before `spans`, and zero the rest. */
struct latencies {
	const struct ftd_question *question; /* its kind, or the user's own; with neither, all */
	bool has_groups;
	size_t worst_limit;
	/* If set, gets each span that is measured, as it ends. */
	void (*each_case)(void *context, const struct latency_case *measured);
	void *context;

	struct spans *spans;
	struct latency kinds[SPAN_KINDS]; /* each is a watcher */
	size_t count;
	struct count open; /* if the question asks: the first record of each span that never ends */
};

static inline bool latency_asks_for_all(const struct ftd_question *question)
{
	return !question->kind && !question->begin && !question->end && !question->key;
}

/* Joins the engine's pass, which the caller then reads and finishes. It must not be moved. */
bool latencies_watch(struct latencies *latencies, struct spans *spans, struct renderer *renderer,
                     struct ftd_error *error);
/*
 * Keeps the kinds whose events are recorded, and sorts their groups, failures and cases, the worst
 * first. Fails if no kind is left.
 */
bool latencies_finish(struct latencies *latencies, struct ftd_error *error);
void latencies_free(struct latencies *latencies);

/* The same steps for one kind (latency_kind.c). It is sorted after the open spans are. */
bool latency_watch(struct latency *latency, struct renderer *renderer, struct ftd_error *error);
bool latency_sort(struct latency *latency, struct ftd_error *error);
void latency_free(struct latency *latency);

uint64_t latency_bound(size_t bin);
/* Whether the events of a kind are recorded. `has_open`: some of its spans never ended. */
bool kind_is_recorded(const struct span_kind *kind, const struct model *model, bool has_open);

/* FTD_SPAN_BIT values */
static inline uint32_t counted_kinds(const struct span_kind *kind)
{
	return FTD_SPAN_BIT(kind->id) | kind->includes;
}

/* An errno; or the negative of a device's own status; or 0. */
static inline int failure_of(const struct span_kind *kind, const struct ftd_span *span)
{
	if (span->result >= 0)
		return kind->has_status ? -(int)(span->result & INT32_MAX) : 0;
	/* NFS has errors of its own, but what a system call returns below these is an address. */
	return span->result >= (kind->is_request ? -INT32_MAX : -MAX_ERRNO) ? (int)-span->result
	                                                                    : 0;
}

/* "ENOENT", "errno 999" or "status 0x4002". */
struct failure_name {
	char text[24];
} failure_name(const struct ftd_capture *capture, int number);
