/*
 * A timeline is Trace Event JSON, for the Perfetto UI and chrome://tracing. plan.c decides what it
 * shows, as drawings, and timeline.c writes those on any thread. The plan reads the capture through
 * the engine of spans, so a slice has its true ends whatever is selected, and is cut off at the
 * edges of the selected period.
 *
 * A plan borrows its job, and must not be moved. It is used under the pipeline's lock.
 */
#pragma once

#include "analysis/spans.h"
#include "output/pipeline.h"

enum drawing_kind {
	/* On a CPU's track. */
	DRAW_RECORD, /* an instant or a counter */
	DRAW_DAMAGE,
	DRAW_HANDLER,
	DRAW_GAP,
	DRAW_RUN,
	DRAW_OPEN_RUN, /* it has no duration */
	/* On one of a task's tracks. */
	DRAW_TRACK_NAME,
	DRAW_BEGIN,
	DRAW_END,
	/* On the log's track. */
	DRAW_MESSAGE,
};

/* Slices of different kinds do not nest, so a task has a track for each. */
enum track {
	TRACK_MARKERS,
	TRACK_CALLS,
	TRACK_SYSCALLS,
	TRACK_RAW_SYSCALLS,
	TRACK_WORK,
	TRACK_COUNT,
};

struct drawing {
	enum drawing_kind kind;
	enum track track;
	uint64_t time, duration;
	uint32_t cpu;
	int32_t pid;
	char comm[COMM_SIZE];
	enum ftd_span_fate fate;       /* of an end */
	const struct ftd_event *event; /* of the record whose fields are shown; may be NULL */
	struct view bytes;             /* that record's, or else a name */
};

struct timeline {
	struct write_job *job;
	struct spans *spans;
	struct period period; /* that is selected */
	struct planner *planner;
	struct map tracks, cpus;
	LIST(struct ftd_record) last_losses; /* which reach to the end of the trace */
	struct lanes log_lanes;              /* the engine does not read the log */
	struct lane log;
	uint64_t first_time;
	bool has_first_time;
	bool record_is_drawn; /* as the end of a slice */
	bool is_finished;
};

/* On failure too, call timeline_free. */
bool timeline_init(struct timeline *plan, struct write_job *job);
void timeline_free(struct timeline *plan);

/* Adds the drawings that the next record settles. False once all have been added. */
bool timeline_plan(struct timeline *plan, struct planner *planner);
