/*
 * A timeline is Trace Event JSON, for the Perfetto UI and chrome://tracing. timeline.c decides what
 * it shows, as drawings, and these stages of the pipeline write those on any thread.
 */
#pragma once

#include "text/line.h"

/* Slices of different kinds do not nest, so a task has a track for each. */
enum track {
	TRACK_MARKERS,
	TRACK_CALLS,
	TRACK_SYSCALLS,
	TRACK_RAW_SYSCALLS,
	TRACK_WORK,
	TRACK_CPU, /* not a task's. The log's track is that of FTD_NO_CPU */
};

/* Whether an event's records may be drawn as a counter. */
struct counter {
	const struct ftd_field *cpu, *state; /* if it has both, of a CPU's state */
	bool may_be_marker;
};

struct drawing {
	enum phase {
		DRAW_INSTANT = 'i',
		DRAW_SLICE = 'X', /* the only one that has a duration */
		DRAW_BEGIN = 'B',
		DRAW_END = 'E',
		DRAW_COUNTER = 'C',
		DRAW_TRACK_NAME = 'M',
	} phase;
	enum track track;
	uint64_t time, duration;
	uint32_t cpu;
	int32_t pid;
	bool shows_pid;
	const struct ftd_event *event; /* of the record whose fields are shown; may be NULL */
	struct view bytes;             /* that record's, or else a name */
	const struct counter *counter; /* of that event; may be NULL */
	const char *members;           /* more of them, in JSON; may be NULL */
};

void draw_start(void *state, struct renderer *renderer, struct text *out);
void draw_item(const void *state, struct renderer *renderer, const void *drawing, struct text *out);
void draw_end(void *state, struct renderer *renderer, struct text *out);
