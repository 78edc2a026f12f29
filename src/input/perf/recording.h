/*
 * An opened perf recording: what the sources of all its CPUs share. For a pipe it also holds the
 * read end, which whoever runs out of steps first reads from.
 *
 * The contents own it. Once the capture is open, the survey is used only under `lock`, but for its
 * events, which no longer change.
 */
#pragma once

#include "input/perf/stream.h"

struct recording {
	pthread_mutex_t lock;
	struct survey survey;
	LIST(struct raw_file) files;
	bool names_tasks;          /* unless the caller brought names of its own */
	bool is_read_once;         /* FTD_OPEN_READ_ONCE, of a pipe */
	int pipe;                  /* -1 for a file, and at the end */
	struct perf_stream stream; /* of the pipe */
};

/* NULL if memory runs out. */
struct recording *recording_new(struct contents *contents, bool big_endian,
                                struct ftd_error *error);
/* Surveys a part of a file, which `is_cut` if it should go on. Failures are the survey's. */
void recording_read_file(struct recording *recording, const struct raw_file *file, uint64_t start,
                         uint64_t end, bool is_cut);
/*
 * Waits a while for more of the pipe, and surveys it. False if nothing came. Call it with the lock,
 * which it lets go meanwhile.
 */
bool recording_read_pipe(struct recording *recording);
/* For the contents' find_tgid. */
int32_t recording_find_tgid(void *context, int32_t pid);

/* file.c. `header` is past the magic and the header's size, and its error is the survey's. */
void perf_read_file(struct recording *recording, struct cursor *header);

/* source.c: one CPU's samples as a source of records. Its origin is the recording. */
extern const struct source_kind perf_source_kind;
