#include "analysis/spans/feed.h"

#include "base/bounds.h"
#include "base/threads.h"

#define BUNDLE_RECORDS 4096
#define BUNDLE_BYTES (256U << 10)
#define BYTES_PER_THREAD (2U << 20)

bool feed_open(struct feed *feed, const struct ftd_capture *capture, unsigned threads,
               struct ftd_error *error)
{
	*feed = (struct feed){ .lock = PTHREAD_MUTEX_INITIALIZER,
		               .changed = PTHREAD_COND_INITIALIZER };
	if (!merge_init(&feed->merge, capture, NULL, LANES_NAMED, error))
		return false;
	feed->wants_thread =
		threads_count(threads, merge_bytes(&feed->merge), BYTES_PER_THREAD) > 1;
	for (struct bundle *bundle = feed->bundles; bundle < feed->bundles + FEED_BUNDLES;
	     bundle++) {
		bundle->records = malloc((BUNDLE_RECORDS + 1) * sizeof(*bundle->records));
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

static void *read_ahead(void *argument)
{
	struct feed *feed = argument;
	bool is_done = false;

	pthread_mutex_lock(&feed->lock);
	while (!is_done && !feed->is_closing) {
		struct bundle *bundle = &feed->bundles[feed->filled % FEED_BUNDLES];

		if (feed->filled - feed->emptied == FEED_BUNDLES) {
			pthread_cond_wait(&feed->changed, &feed->lock);
			continue;
		}
		pthread_mutex_unlock(&feed->lock);
		fill(feed, bundle);
		is_done = bundle->is_last;
		pthread_mutex_lock(&feed->lock);
		feed->filled++;
		pthread_cond_signal(&feed->changed);
	}
	pthread_mutex_unlock(&feed->lock);
	return NULL;
}

static const struct bundle *take_bundle(struct feed *feed)
{
	if (!feed->current && feed->wants_thread)
		feed->has_thread = thread_start(&feed->thread, read_ahead, feed);
	if (!feed->has_thread) {
		fill(feed, feed->bundles);
		return feed->bundles;
	}
	pthread_mutex_lock(&feed->lock);
	feed->emptied += feed->current != NULL;
	pthread_cond_signal(&feed->changed);
	while (feed->filled == feed->emptied)
		pthread_cond_wait(&feed->changed, &feed->lock);
	pthread_mutex_unlock(&feed->lock);
	return &feed->bundles[feed->emptied % FEED_BUNDLES];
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
		feed->is_closing = true;
		pthread_cond_signal(&feed->changed);
		pthread_mutex_unlock(&feed->lock);
		pthread_join(feed->thread, NULL);
	}
	for (size_t i = 0; i < FEED_BUNDLES; i++) {
		free(feed->bundles[i].records);
		free(feed->bundles[i].bytes);
	}
	merge_free(&feed->merge);
}
