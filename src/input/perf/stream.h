/*
 * Cuts bytes into records for the survey, however they arrive and however torn they are. After
 * damage it goes on at the next record that is too exact to be chance. Compressed records together
 * form one zstd frame, whose contents are a stream of their own.
 *
 * Its owner puts bytes in its room, and says how many. Failures stick in the survey.
 */
#pragma once

#include "input/perf/survey.h"

struct perf_stream {
	struct survey *survey;
	uint16_t file;     /* that its bytes can be read from again, or IN_SPOOL */
	uint64_t position; /* of the buffer, in the input */
	uint8_t *buffer;
	size_t size;

	struct flaw flaw; /* that it is looking for the end of */
	bool has_ended;   /* it came upon what follows a file's records */
	uint64_t payload; /* bytes still to come of the data that follows a record */
	/* A record with the formats or kallsyms, put together from its payload or its pieces. */
	uint8_t *joined;
	size_t joined_size;
	bool joins_payload;

	bool is_unpacked;
	struct perf_stream *unpacked; /* NULL until the first compressed record */
	ZSTD_DCtx *zstd;
	const struct raw_file *origin; /* of `file` */
};

/* `origin` is NULL for a pipe. */
bool stream_init(struct perf_stream *stream, struct survey *survey, const struct raw_file *origin,
                 uint16_t file, uint64_t position);
void stream_free(struct perf_stream *stream);

/* There is always some. */
uint8_t *stream_room(const struct perf_stream *stream, size_t *size);
void stream_add(struct perf_stream *stream, size_t size);
/* `is_cut` says that more should have come. */
void stream_end(struct perf_stream *stream, bool is_cut);
