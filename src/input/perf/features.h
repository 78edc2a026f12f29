/*
 * What perf notes about the traced machine: the "features" at the end of a file or at the start of
 * a pipe (tools/perf/Documentation/perf.data-file-format.txt). They go straight into the contents.
 */
#pragma once

#include "contents/contents.h"
#include "contents/cursor.h"
#include "input/perf/records.h"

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

/* A damaged feature costs only itself, with a warning. `section.error` is for worse than that. */
bool perf_read_feature(struct contents *contents, uint64_t feature, struct cursor section);

/* Notes where the kernel's code lay, if this PERF_RECORD_MMAP or _MMAP2 says so. */
bool perf_read_mapping(struct contents *contents, const struct perf_events *events,
                       struct perf_record record, struct ftd_error *error);

/*
 * Once the formats are in: fills in the clock and the word size, adds a format for stack traces,
 * and tells each event what its format implies.
 */
bool perf_finish_features(struct contents *contents, struct perf_events *events,
                          const char *given_version, struct ftd_error *error);

/* tracing_data.c. If it is damaged the cursor fails, but each whole format has still been read. */
void perf_read_tracing_data(struct contents *contents, struct cursor *section);
/* Where it starts in a file, by its magic and looking from the end. 0 if it is not there. */
uint64_t perf_find_tracing_data(const struct cursor *file);

/* TRACE_STACK, in every kernel. Its callers follow the common fields and a count of them. */
#define STACK_ID 4
#define STACK_CALLERS_AT(long_size) ((long_size) == 8 ? 16U : 12U)
