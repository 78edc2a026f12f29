/*
 * What changed between two captures. Each is measured in one pass (measure.c), into rows that both
 * share by name; then each row is judged (judge.c).
 *
 * A diff belongs to one thread. It borrows the two captures, and copies all else that it keeps.
 */
#pragma once

#include "analysis/spans.h"
#include "analysis/spread.h"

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
	const struct diff_row *group;    /* of a failure */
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
};

struct ranked_change {
	struct ftd_change is;
	int tier; /* the lowest comes first, and within it the heaviest */
	double weight;
};

/* Set each side's capture and selection, and zero the rest. */
struct diff {
	struct diff_side sides[CAPTURES];
	struct map rows; /* pointers, by a hash of their names */
	struct arena arena;
	LIST(struct ranked_change) changes;
};

/* Reads all of one side's records. False, with the error that diff_compare was given, to stop. */
typedef bool diff_read_fn(struct spans *spans, enum which side, void *context);

/* Fills in `changes`, the gravest first. With no `read`, it reads the records itself. */
bool diff_compare(struct diff *diff, unsigned threads, diff_read_fn *read, void *context,
                  struct ftd_error *error);
/* Its last step. */
bool diff_judge(struct diff *diff, struct ftd_error *error);
void diff_free(struct diff *diff);
