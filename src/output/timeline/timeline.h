/*
 * Trace Event JSON, for the Perfetto UI and chrome://tracing.
 *
 * The planner (timeline_plan.c) follows what is open on each CPU and in each task, and notes on
 * each record what to draw. The renderer (timeline.c) writes that.
 */
#pragma once

#include "output/pipeline.h"
#include "text/graph.h"

#define MAX_OPEN_INTERRUPTS 4

/* Items of the planner's own. A span has its start in `time`, and its length in `detail`. */
enum {
	ITEM_RUN = FIRST_PRIVATE_KIND, /* a span: the task ran on the CPU */
	ITEM_INTERRUPT,                /* a span, named by its data */
	ITEM_TRACK,                    /* names the task's track that `shape` says */
	ITEM_TASK_END, /* ends the `detail` slices that a dead task had open on that track */
};

/* A record's `shape`. Its `detail` is how many of its track's slices end at it. */
enum timeline_shape {
	/* Each of these is a track that a task has. Slices of different kinds do not nest. */
	SHAPE_MARKER,
	SHAPE_CALL,
	SHAPE_SYSCALL,
	SHAPE_RAW_SYSCALL,
	TASK_TRACKS,
	SHAPE_ENDS_ONLY = TASK_TRACKS, /* added to a track: no slice begins */
	SHAPE_INSTANT = 2 * TASK_TRACKS,
	SHAPE_MARKER_COUNTER,
	SHAPE_CPU_COUNTER,
};

/* What an event means for the timeline. It is worked out when the event first appears. */
struct meaning {
	enum {
		MEANS_UNSET,
		MEANS_INSTANT,
		MEANS_SWITCH,
		MEANS_INTERRUPT_ENTRY,
		MEANS_INTERRUPT_EXIT,
		MEANS_CALL,
		MEANS_RETURN,
		MEANS_SYSCALL_ENTRY,
		MEANS_SYSCALL_EXIT,
		MEANS_MARKER,
		MEANS_CPU_COUNTER,
	} what;
	const struct ftd_field *first, *second; /* as the table in timeline_plan.c names them */
};

struct open_interrupt {
	uint64_t start;
	char name[MAX_EXTRA_BYTES + READ_SLACK];
};

struct timeline_cpu {
	bool has_task;
	bool run_is_known; /* a sched_switch began it */
	struct ftd_record run;
	uint64_t last_time;
	unsigned open_count;
	struct open_interrupt open[MAX_OPEN_INTERRUPTS];
	size_t task; /* the index of the task that was looked up last, plus 1 */
};

struct timeline {
	const struct ftd_capture *capture;
	struct switch_fields switch_fields;
	bool has_every_switch;    /* if it has any: the selection leaves none out */
	struct meaning *meanings; /* by event index */
	struct timeline_cpu *cpus;
	struct map tasks;
};

void plan_timeline(void *state, struct planner *planner, struct lane *lane);
/* Ends what is open on the CPU at `time`. The task's run is kept if a switch began or ends it. */
void timeline_close_cpu(struct timeline_cpu *cpu, struct slice *slice, uint64_t time,
                        bool at_switch);

/* "B|pid|name", "E" or "C|pid|name|value", as Android's atrace writes them. */
struct marker {
	char phase; /* 0 for any other text */
	uint64_t pid;
	struct span name, value;
};

struct marker parse_marker(struct span text);
