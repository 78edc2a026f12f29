/*
 * The latency of one kind of span: its spread in all and for each group, its failures, its worst
 * cases, and how many could not be measured. A tally copies what it keeps, so it outlives the spans
 * that are added to it. Set the members before `all`, zero the rest, and free it when done.
 */
#pragma once

#include "analysis/spans/holder.h"
#include "analysis/spread.h"

struct latency_kind {
	const char *name;
	uint32_t spans;     /* FTD_SPAN_BIT values */
	const char *plural; /* of one span */
	const char *group, *groups;
	const char *events; /* to enable, in words */
};

extern const struct latency_kind latency_kinds[], custom_latency;
extern const size_t latency_kind_count;

/* NULL, with the error, if there is none of that name. */
const struct latency_kind *latency_kind_find(const char *name, struct ftd_error *error);
/* A wake-up that is part of a longer wait is counted only where that wait is not. */
static inline bool latency_includes(const struct latency_kind *kind, const struct ftd_span *span)
{
	return kind->spans & FTD_SPAN_BIT(span->kind) &&
	       !(span->parent && kind->spans & FTD_SPAN_BIT(FTD_SPAN_PREEMPTED));
}

/* Whether events that begin and that end each of its spans have appeared. */
bool latency_is_recorded(const struct latency_kind *kind, const struct model *model);

struct latency_group {
	struct term term; /* its name */
	struct spread spread;
	uint64_t failed;
};

struct failure {
	uint64_t key;
	uint64_t group_key, count;
	const char *group; /* its name */
	int number;        /* of the error */
};

/* A span with all that is said of it. */
struct latency_case {
	struct ftd_span span; /* it has no parent; a task's wait is named for the task */
	int error;
	bool has_holder;
	struct holder holder;
};

/* Bounds run 1, 2, 5, 10, 20 and so on. Bin N holds the durations below bound N, and no earlier. */
#define LATENCY_BINS 59
uint64_t latency_bound(size_t bin);

struct latency {
	const struct latency_kind *kind;
	bool has_groups;
	size_t worst_limit;

	struct spread all;
	uint64_t bins[LATENCY_BINS];
	uint64_t failed;
	uint64_t fates[FTD_SPAN_EXITED + 1];
	uint64_t longest_open;
	struct dictionary groups;
	struct map failures;
	struct map tasks; /* by pid: those that have yet to join a group, since a name may change */
	LIST(struct latency_case) worst; /* a heap, with the mildest on top */
	bool out_of_memory;
};

#define TASK_NAME_SIZE (COMM_SIZE + 12)

/* For a span that is ending. The case borrows its name from the span, or from `room`. */
void latency_describe(struct latency_case *described, const struct model *model,
                      const struct ftd_span *span, char room[TASK_NAME_SIZE]);
void latency_add(struct latency *latency, const struct model *model, const struct ftd_span *span);
/*
 * Puts the groups, failures and cases in order, worst first. Nothing can be added after that. False
 * if memory has run out.
 */
bool latency_sort(struct latency *latency);
void latency_free(struct latency *latency);
