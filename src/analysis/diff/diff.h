/*
 * What changed between two captures. Both are measured at once, each in one pass (measure.c), into
 * rows that are then joined by name and judged (judge.c).
 *
 * A diff borrows the two captures, and copies all else that it keeps.
 */
#pragma once

#include "analysis/spans.h"
#include "analysis/spread.h"
#include "base/threads.h"

enum which {
	GOOD,
	BAD,
	CAPTURES
};

/* What a row's figures stand for, which settles the tests that it must pass, and its rank. */
enum row_type {
	ROW_WORK,     /* durations of work that a CPU or a device does */
	ROW_SYSCALL,  /* durations that may be work or waits */
	ROW_WAIT,     /* durations of waits, which are more often an effect than a cause */
	ROW_SAMPLE,   /* durations that a latency tracer has sampled */
	ROW_FUNCTION, /* self times */
	ROW_CPU,      /* a task's runs */
	ROW_FAILURE,  /* a count, among the spans of a group */
	ROW_COUNT,
	ROW_EVENT,
};

struct diff_row {
	enum row_type type;
	const char *what, *name, *error; /* as in struct ftd_change */
	const struct span_kind *kind;    /* NULL if it is not of spans */
	uint64_t group;                  /* of a failure: the key of its group's row */
	uint64_t counts[CAPTURES];
	struct spread times[CAPTURES];
};

/* Beside the FTD_SPAN_BIT values, the source of the function tracer's counts. */
#define TRACER_SOURCE (1ULL << SPAN_KINDS)

struct diff_side {
	const struct ftd_capture *capture;
	const struct ftd_selection *selection; /* may be NULL */
	uint64_t records;
	/* Of the selected period, and of the part of it that lacks no record; 0 with no times. */
	uint64_t length, whole_length;
	uint64_t graph_time; /* the sum of the functions' self times */
	uint64_t sources;    /* the kinds of span that it records, and TRACER_SOURCE */
	struct map rows; /* pointers, by a hash of their names. The good side's get the other's. */
	struct arena arena;
	char apart[CACHE_LINE]; /* from the other side, which another thread writes */
};

struct ranked_change {
	struct ftd_change is;
	int tier; /* the lowest comes first, and within it the heaviest */
	double weight;
};

/* Set each side's capture and selection, and what follows them here. Zero the rest. */
struct diff {
	struct diff_side sides[CAPTURES];
	unsigned threads; /* as in ftd_write_options */
	/* Reads all the records of the side `thread->item`. If NULL, the diff does that. */
	bool (*read)(struct loop_thread *thread, struct spans *spans, void *context);
	void *context;
	LIST(struct ranked_change) changes;
};

/* Fills in `changes`, the gravest first. `loop` may have a `progress`, its `context` and `work`. */
bool diff_compare(struct diff *diff, struct parallel_loop *loop, struct ftd_error *error);
/* Its last step. */
bool diff_judge(struct diff *diff, struct ftd_error *error);
void diff_free(struct diff *diff);
