/*
 * The whole merge, read ahead in bundles. Choosing the next lane is one long chain of dependent
 * loads, and what is then done with a record is hard to predict. Each waits for the other if they
 * take turns record by record. A large capture is also read on a second thread, which changes
 * nothing that the taker sees.
 *
 * A feed owns its merge and its thread, belongs to the thread that opened it, and must not be
 * moved.
 */
#pragma once

#include <pthread.h>

#include "stream/merge.h"

#define FEED_BUNDLES 4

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
	bool is_last;
};

struct feed {
	const struct fed_record *next, *end;
	const struct bundle *current; /* NULL before the first */
	struct bundle bundles[FEED_BUNDLES];
	pthread_t thread;
	bool wants_thread, has_thread;

	pthread_mutex_t lock; /* guards the next three */
	pthread_cond_t changed;
	uint64_t filled, emptied;
	bool is_closing;

	/* The reading thread's, from the first feed_peek() until the last bundle. */
	struct merge merge;
	uint64_t run;
	size_t omens_done; /* lanes that have been looked at in this run */
	char apart[128];   /* from what follows the feed, which the taker writes for each record */
};

/* `threads` is the most to use, or 0. On failure too, call feed_close(). */
bool feed_open(struct feed *feed, const struct ftd_capture *capture, unsigned threads,
               struct ftd_error *error);
void feed_close(struct feed *feed);

const struct fed_record *feed_refill(struct feed *feed);

/* NULL at the end and after a failure. It lasts until the first peek after it has been passed. */
HOT_INLINE const struct fed_record *feed_peek(struct feed *feed)
{
	return LIKELY(feed->next != feed->end) ? feed->next : feed_refill(feed);
}

HOT_INLINE void feed_pass(struct feed *feed)
{
	feed->next++;
}

/* False, with the error, if all has been passed and the records ended early. */
bool feed_check(const struct feed *feed, struct ftd_error *error);

static inline double feed_progress(const struct feed *feed)
{
	return feed->current ? feed->current->progress : 0;
}
