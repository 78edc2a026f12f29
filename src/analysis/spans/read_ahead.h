/*
 * Copies the merged records into chunks before the engine needs them. Merging and pairing stall
 * each other on the CPU if they alternate record by record. For a large capture, other threads
 * fill the chunks; the engine sees the same records either way.
 *
 * It owns its merge and its thread, has one reader at a time, and must not be moved.
 */
#pragma once

#include "stream/merge.h"

#define QUEUED_CHUNKS 5 /* the chunk that is being taken, and those that wait */
#define PREFETCH_RECORDS 24

/* A copy of a lane's head, and of what the lane knew of it. */
struct queued_record {
	struct ftd_record record;
	uint64_t key, ordinal;
	uint32_t epoch;
	/* A loss or damage that has become its lane's head, and will come again in its turn. */
	bool announces_gap;
};

struct read_ahead {
	const struct queued_record *next, *end;
	struct record_chunk *current; /* NULL before the first */
	double progress;              /* of that */
	struct record_chunk *chunks;
	size_t chunk_count;
	pthread_t thread;
	bool wants_thread, has_thread;

	pthread_mutex_t lock; /* guards the next five, and which chunks are queued */
	pthread_cond_t changed;
	struct record_chunk *queue[QUEUED_CHUNKS];
	uint64_t filled, emptied;
	bool is_filling, is_over;

	/* Whichever thread is filling has these, from the first chunk until the last. */
	struct merge merge;
	uint64_t epoch;
	size_t lanes_announced; /* lanes that have been looked at in this epoch */
	char apart[CACHE_LINE]; /* from what follows, which the reader keeps writing */
};

/*
 * `threads` is the most to use, or 0. If the caller `has_helpers` that call read_ahead_help(), it
 * starts no thread of its own. On failure too, call read_ahead_close().
 */
bool read_ahead_open(struct read_ahead *ahead, const struct ftd_capture *capture, unsigned threads,
                     bool has_helpers, struct ftd_error *error);
void read_ahead_close(struct read_ahead *ahead);

/* Fills a chunk, from any thread. False if none can be filled now. */
bool read_ahead_help(struct read_ahead *ahead);

const struct queued_record *read_ahead_refill(struct read_ahead *ahead);

/* NULL at the end and after a failure. It lasts until the first peek after it has been passed. */
HOT_INLINE const struct queued_record *read_ahead_peek(struct read_ahead *ahead)
{
	return LIKELY(ahead->next != ahead->end) ? ahead->next : read_ahead_refill(ahead);
}

HOT_INLINE void read_ahead_pass(struct read_ahead *ahead)
{
	/* Another core may have written these. */
	__builtin_prefetch(ahead->next + PREFETCH_RECORDS);
	if (LIKELY(ahead->next->record.data))
		__builtin_prefetch(ahead->next->record.data +
		                   (size_t)PREFETCH_RECORDS * READ_SLACK);
	ahead->next++;
}

/* False, with the error, if all has been passed and the records ended early. */
bool read_ahead_check(const struct read_ahead *ahead, struct ftd_error *error);
