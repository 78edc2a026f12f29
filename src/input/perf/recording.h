/*
 * A recording, and the survey of it: the one pass over its records, in the order that perf wrote
 * them. That learns the events, the tasks' names and each CPU's plan, and where records were lost
 * or damaged. Then each CPU's source follows its plan.
 *
 * A file is surveyed whole while it is opened. A pipe is surveyed further by whichever source runs
 * out of steps first. So once the capture is open, a recording is used only under `lock`, but for
 * its events, which no longer change. The contents own it. Its first failure sticks in `error`.
 */
#pragma once

#include "contents/cursor.h"
#include "input/perf/names.h"
#include "input/perf/plan.h"

#define RECENT_TASKS 256

/* TRACE_STACK, in every kernel. Its callers follow the common fields and a count of them. */
#define STACK_ID 4
#define STACK_CALLERS_AT(long_size) ((long_size) == 8 ? 16U : 12U)

enum perf_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_LIMIT = 256,
};

/* What the record before was. */
enum previous {
	PREVIOUS_OTHER,
	PREVIOUS_SAMPLE,
	PREVIOUS_LOSS,
	PREVIOUS_ROUND, /* the end of one */
};

struct recording {
	struct contents *contents; /* whose `possible_cpus` is 0 while that is unknown */
	struct ftd_error error;
	pthread_mutex_t lock;
	struct perf_events events;
	struct perf_names names;
	struct perf_plan plan;
	LIST(struct raw_file) files;
	int pipe;                   /* -1 for a file, and at the end */
	struct perf_stream *stream; /* of the pipe */
	bool is_read_once;          /* FTD_OPEN_READ_ONCE, of a pipe */
	bool names_tasks;           /* unless the caller brought names of its own */
	bool shows_perf;  /* it has records of perf itself starting and stopping each CPU */
	bool has_started; /* what perf says before the first sample is over */
	bool is_open;   /* others now read the contents and the events, so those must not change */
	bool lacks_end; /* perf was killed, and what its rings held is gone */

	uint64_t horizon;                     /* all that comes before it has been released */
	uint64_t latest, latest_before_round; /* times */
	uint32_t previous_cpu;                /* of the newest sample or loss, or PERF_ANY_CPU */
	enum previous previous;
	int32_t seen[RECENT_TASKS]; /* tids whose groups have been noted, by their remainders */
	struct flaw flaw;           /* since the newest sample */
	uint64_t flaws;             /* so far */
	uint32_t largest;           /* sample; 0 before the first */
	uint64_t lost, lost_in_all; /* where the rings say so, and by perf's count at the end */
};

/* file.c. `header` is past the magic and the header's size, and its error is the recording's. */
void perf_read_file(struct recording *recording, struct cursor *header);

/* stream.c. Surveys a part of a file, which `is_cut` if it should go on. */
void stream_read_file(struct recording *recording, const struct raw_file *file, uint64_t start,
                      uint64_t end, bool is_cut);
/* Surveys the bytes that have been taken from the pipe already, from `start` on. */
void stream_start_pipe(struct recording *recording, struct view first_bytes, size_t start);
/*
 * Waits a while for more of the pipe, and surveys it. False if nothing came. Call it with the lock,
 * which it lets go meanwhile.
 */
bool stream_read_pipe(struct recording *recording);
void stream_free(struct perf_stream *stream);

/* survey.c. Call it before a sample goes into the plan, unless the record before was that CPU's
 * too. */
void survey_turn_to_cpu(struct recording *recording, uint32_t number, uint64_t time);
/* Any record but a sample or a compressed one. */
void survey_record(struct recording *recording, struct perf_record record);
void survey_flaw(struct recording *recording, struct flaw flaw);
void survey_release(struct recording *recording, uint64_t horizon);
void survey_end(struct recording *recording);

/* features.c. A damaged feature costs only itself, with a warning. */
void perf_read_feature(struct recording *recording, uint64_t feature, struct cursor section);
/* A record that says something of the machine or of the events. Any other is ignored. */
void perf_read_description(struct recording *recording, struct perf_record record);
/*
 * Once the formats are in: fills in the clock and the word size, adds a format for stack traces,
 * and tells each event what its format implies.
 */
void perf_finish_features(struct recording *recording);

/* source.c: one CPU's samples as a source of records. Its origin is the recording. */
extern const struct source_kind perf_source_kind;
