#include "analysis/spans/feed.h"

#include "base/bounds.h"
#include "base/threads.h"

#define BUNDLE_RECORDS 4096
#define BUNDLE_BYTES (256U << 10)
#define BYTES_PER_THREAD (2U << 20)

bool feed_open(struct feed *feed, const struct ftd_capture *capture, unsigned threads,
               bool has_helpers, struct ftd_error *error)
{
	*feed = (struct feed){ .lock = PTHREAD_MUTEX_INITIALIZER,
		               .changed = PTHREAD_COND_INITIALIZER };
	if (!merge_init(&feed->merge, capture, NULL, LANES_NAMED, error))
		return false;
	bool is_shared = threads_count(threads, merge_bytes(&feed->merge), BYTES_PER_THREAD) > 1;

	feed->bundle_count = !is_shared ? 1 : has_helpers ? FEED_BUNDLES : FEED_DEPTH;
	feed->wants_thread = is_shared && !has_helpers;
	for (struct bundle *bundle = feed->bundles; bundle < feed->bundles + feed->bundle_count;
	     bundle++) {
		bundle->records =
			malloc((BUNDLE_RECORDS + 1 + FEED_LOOK_AHEAD) * sizeof(*bundle->records));
		bundle->bytes = calloc(1, BUNDLE_BYTES + 2 * (size_t)(MAX_PAGE_SIZE + READ_SLACK));
		if (!bundle->records || !bundle->bytes)
			return error_no_memory(error);
	}
	return true;
}

HOT_INLINE uint8_t *copy_head(const struct feed *feed, const struct lane *lane, bool is_omen,
                              struct fed_record *copy, uint8_t *bytes)
{
	const uint8_t *data = lane->head.data;
	uint32_t size = lane->head.size;

	*copy = (struct fed_record){ lane->head, lane->key, lane_ordinal(lane), (uint32_t)feed->run,
		                     is_omen };
	copy->record.data = data ? bytes : NULL;
	for (uint32_t done = 0; data && done < size; done += READ_SLACK)
		memcpy(bytes + done, data + done, READ_SLACK);
	return bytes + size;
}

HOT_INLINE bool shows_mark(const struct lane *lane)
{
	return UNLIKELY(lane->head.kind != FTD_RECORD_EVENT) && lane->state == LANE_READY;
}

static void fill(struct feed *feed, struct bundle *bundle)
{
	struct merge *merge = &feed->merge;
	struct fed_record *copy = bundle->records, *last = copy + BUNDLE_RECORDS;
	uint8_t *bytes = bundle->bytes, *limit = bytes + BUNDLE_BYTES;
	struct lane *lane;

	while ((lane = merge_winner(merge)) && copy < last && bytes < limit) {
		if (UNLIKELY(feed->run != merge->shared.run)) {
			feed->run = merge->shared.run;
			feed->omens_done = 0;
		}
		if (UNLIKELY(feed->omens_done < merge->count)) {
			lane = &merge->lanes[feed->omens_done++];
		} else {
			bytes = copy_head(feed, lane, false, copy++, bytes);
			merge_advance(merge, lane);
		}
		if (shows_mark(lane))
			bytes = copy_head(feed, lane, true, copy++, bytes);
	}
	bundle->count = (size_t)(copy - bundle->records);
	bundle->progress = merge_progress(merge);
	bundle->is_last = !lane;
}

/* Writing to one that another core has read costs up to three times as much. */
static struct bundle *choose_bundle(struct feed *feed)
{
	struct bundle *chosen = NULL;

	for (struct bundle *bundle = feed->bundles; bundle < feed->bundles + feed->bundle_count;
	     bundle++) {
		if (bundle->is_queued)
			continue;
		if (!bundle->count || pthread_equal(bundle->taker, pthread_self()))
			return bundle;
		chosen = bundle;
	}
	return chosen;
}

/* It lets go of the lock while it fills. */
static bool fill_next(struct feed *feed)
{
	if (feed->is_filling || feed->is_over || feed->filled - feed->emptied == FEED_DEPTH)
		return false;
	struct bundle *bundle = choose_bundle(feed);

	feed->is_filling = bundle->is_queued = true;
	pthread_mutex_unlock(&feed->lock);
	fill(feed, bundle);
	pthread_mutex_lock(&feed->lock);
	feed->is_filling = false;
	feed->is_over |= bundle->is_last;
	feed->queue[feed->filled++ % FEED_DEPTH] = bundle;
	pthread_cond_broadcast(&feed->changed);
	return true;
}

bool feed_read_ahead(struct feed *feed)
{
	pthread_mutex_lock(&feed->lock);
	bool has_filled = feed->bundle_count > 1 && fill_next(feed);

	pthread_mutex_unlock(&feed->lock);
	return has_filled;
}

static void *keep_filling(void *argument)
{
	struct feed *feed = argument;

	pthread_mutex_lock(&feed->lock);
	while (!feed->is_over) {
		if (!fill_next(feed))
			pthread_cond_wait(&feed->changed, &feed->lock);
	}
	pthread_mutex_unlock(&feed->lock);
	return NULL;
}

static struct bundle *take_bundle(struct feed *feed)
{
	if (!feed->current && feed->wants_thread)
		feed->has_thread = thread_start(&feed->thread, keep_filling, feed);
	pthread_mutex_lock(&feed->lock);
	if (feed->current) {
		feed->current->is_queued = false;
		feed->current->taker = pthread_self();
		feed->emptied++;
	}
	pthread_cond_broadcast(&feed->changed);
	while (feed->filled == feed->emptied) {
		if (!fill_next(feed))
			pthread_cond_wait(&feed->changed, &feed->lock);
	}
	pthread_mutex_unlock(&feed->lock);
	return feed->queue[feed->emptied % FEED_DEPTH];
}

const struct fed_record *feed_refill(struct feed *feed)
{
	if (feed->current && feed->current->is_last)
		return NULL;
	feed->current = take_bundle(feed);
	feed->next = feed->current->records;
	feed->end = feed->next + feed->current->count;
	return feed->current->count ? feed->next : NULL;
}

bool feed_check(const struct feed *feed, struct ftd_error *error)
{
	return !feed->current || !feed->current->is_last || feed->next != feed->end ||
	       merge_check(&feed->merge, error);
}

void feed_close(struct feed *feed)
{
	if (feed->has_thread) {
		pthread_mutex_lock(&feed->lock);
		feed->is_over = true;
		pthread_cond_broadcast(&feed->changed);
		pthread_mutex_unlock(&feed->lock);
		pthread_join(feed->thread, NULL);
	}
	for (size_t i = 0; i < FEED_BUNDLES; i++) {
		free(feed->bundles[i].records);
		free(feed->bundles[i].bytes);
	}
	merge_free(&feed->merge);
}
