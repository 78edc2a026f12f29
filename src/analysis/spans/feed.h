/*
 * The whole merge, read ahead in bundles. Choosing the next lane is one long chain of dependent
 * loads, and what is then done with a record is hard to predict. Each waits for the other if they
 * take turns record by record. Other threads may fill the bundles of a large capture, which changes
 * nothing that the taker sees.
 *
 * A feed owns its merge and its thread, has one taker at a time, and must not be moved.
 */
#pragma once

#include <pthread.h>

#include "stream/merge.h"

#define FEED_DEPTH 5 /* the bundle that is being taken, and those that wait */
#define FEED_BUNDLES (2 * (size_t)FEED_DEPTH)
#define FEED_LOOK_AHEAD 24 /* records */

/* A copy of a lane's head, and of what the lane knew of it. */
struct fed_record {
	struct ftd_record record;
	uint64_t key, ordinal;
	uint32_t run;
	/* A loss or damage that has become its lane's head, and will come again in its turn. */
	bool is_omen;
};

struct bundle {
	struct fed_record *records;
	size_t count;
	uint8_t *bytes;
	double progress;
	bool is_last, is_queued;
	pthread_t taker; /* the last, in whose cache it lies */
};

struct feed {
	const struct fed_record *next, *end;
	struct bundle *current; /* NULL before the first */
	struct bundle bundles[FEED_BUNDLES];
	size_t bundle_count;
	pthread_t thread;
	bool wants_thread, has_thread;

	pthread_mutex_t lock; /* guards the next five, and which bundles are queued */
	pthread_cond_t changed;
	struct bundle *queue[FEED_DEPTH];
	uint64_t filled, emptied;
	bool is_filling, is_over;

	/* Whichever thread is filling has these, from the first bundle until the last. */
	struct merge merge;
	uint64_t run;
	size_t omens_done;      /* lanes that have been looked at in this run */
	char apart[CACHE_LINE]; /* from what follows, which the taker keeps writing */
};

/*
 * `threads` is the most to use, or 0. If the caller `has_helpers` that call feed_read_ahead(), the
 * feed starts no thread of its own. On failure too, call feed_close().
 */
bool feed_open(struct feed *feed, const struct ftd_capture *capture, unsigned threads,
               bool has_helpers, struct ftd_error *error);
void feed_close(struct feed *feed);

/* Fills a bundle, from any thread. False if none can be filled now. */
bool feed_read_ahead(struct feed *feed);

const struct fed_record *feed_refill(struct feed *feed);

/* NULL at the end and after a failure. It lasts until the first peek after it has been passed. */
HOT_INLINE const struct fed_record *feed_peek(struct feed *feed)
{
	return LIKELY(feed->next != feed->end) ? feed->next : feed_refill(feed);
}

HOT_INLINE void feed_pass(struct feed *feed)
{
	/* Another core may have written these. */
	__builtin_prefetch(feed->next + FEED_LOOK_AHEAD);
	if (LIKELY(feed->next->record.data))
		__builtin_prefetch(feed->next->record.data + (size_t)FEED_LOOK_AHEAD * READ_SLACK);
	feed->next++;
}

/* False, with the error, if all has been passed and the records ended early. */
bool feed_check(const struct feed *feed, struct ftd_error *error);

static inline double feed_progress(const struct feed *feed)
{
	return feed->current ? feed->current->progress : 0;
}
