/*
 * A timeline is Trace Event JSON, for the Perfetto UI and chrome://tracing. The planner (plan.c)
 * turns spans and records into items, and timeline.c draws those, on any thread. An item is a
 * record in a slice of the pipeline, which owns its bytes.
 */
#pragma once

#include "stream/record.h"

/* Kinds of item beside a record's own, which are drawn as instants or counters. */
enum {
	/* On a CPU's track, from `time` and for `detail`. The first two are named by their data. */
	ITEM_HANDLER = FIRST_PRIVATE_KIND,
	ITEM_GAP,
	ITEM_RUN,
	ITEM_OPEN_RUN, /* it has no length */
	/* On the task's track that `shape` says. */
	ITEM_TRACK,      /* names it */
	ITEM_BEGIN,      /* named by its data */
	ITEM_BEGIN_WITH, /* a named system call: its data and its event are the record's */
	ITEM_END,        /* `detail` is its span's fate */
	ITEM_END_WITH,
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
