/* Single spans as `latency` describes them, and lists that keep the worst. */
#pragma once

#include "analysis/spans/holder.h"

#define TASK_NAME_SIZE (COMM_SIZE + 12)
#define FAILURE_NAME_SIZE 24
#define MAX_ERRNO 4095
#define MAX_CASE_FILTER 160

/* A span with all that is said of it. */
struct latency_case {
	struct ftd_span span; /* it has no parent; a task's wait is named for the task */
	const struct span_kind *kind;
	int error; /* as failure_of() */
	bool has_result, has_holder;
	struct holder holder;
	struct noise noise;
	uint64_t key, until; /* its last record is not after `until`; 0 while that is unknown */
	char where[MAX_CASE_FILTER]; /* a filter that passes a request's records, or "" */
};

/* Until it is sorted, a heap with the mildest on top. It owns its spans' names. */
typedef LIST(struct latency_case) case_list;

/* "comm-pid" */
const char *task_name(const char *comm, int32_t pid, char room[TASK_NAME_SIZE]);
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
const char *failure_name(const struct ftd_capture *capture, int number,
                         char room[FAILURE_NAME_SIZE]);

/* For a span that is ending. The case borrows its name from the span, or from `room`. */
struct latency_case case_describe(const struct spans *spans, const struct span_kind *kind,
                                  const struct ftd_span *span, char room[TASK_NAME_SIZE]);

/* Whether it may belong among the `limit` worst. */
static inline bool cases_want(const case_list *cases, size_t limit, const struct ftd_span *span)
{
	return cases->count < limit || (limit && span->duration >= cases->items->span.duration);
}

/* Adds a copy of a case that they want. False if memory runs out. */
bool cases_add(case_list *cases, size_t limit, struct latency_case *added);
/* Another span begins, so the records with its key are no longer an earlier case's. */
void cases_note_reuse(case_list *cases, const struct ftd_span *span);
/* `last_time` is the trace's. */
void cases_sort(case_list *cases, uint64_t last_time);
void cases_free(case_list *cases);
