#include "analysis/spans/read_ahead.h"

#include "base/threads.h"

#define CHUNK_RECORDS 4096
#define CHUNK_BYTES (256U << 10)
#define BYTES_PER_THREAD (2U << 20)

struct record_chunk {
	size_t count;
	double progress;
	bool is_last, is_queued;
	pthread_t reader; /* the last, in whose cache it lies */
	struct queued_record records[CHUNK_RECORDS + 1 + PREFETCH_RECORDS];
	uint8_t bytes[CHUNK_BYTES + 2 * (MAX_PAGE_SIZE + READ_SLACK)];
};

bool read_ahead_open(struct read_ahead *ahead, const struct ftd_capture *capture, unsigned threads,
                     bool has_helpers, struct ftd_error *error)
{
	*ahead = (struct read_ahead){ .lock = PTHREAD_MUTEX_INITIALIZER,
		                      .changed = PTHREAD_COND_INITIALIZER };
	if (!merge_init(&ahead->merge, capture, NULL, LANES_WITH_GAPS, error))
		return false;
	bool is_shared = threads_count(threads, merge_bytes(&ahead->merge), BYTES_PER_THREAD) > 1;

	ahead->chunk_count = !is_shared ? 1 : (has_helpers ? 2 : 1) * QUEUED_CHUNKS;
	ahead->wants_thread = is_shared && !has_helpers;
	ahead->chunks = calloc(ahead->chunk_count, sizeof(*ahead->chunks));
	if (!ahead->chunks)
		return error_no_memory(error);
	return true;
}

HOT_INLINE uint8_t *copy_head(const struct read_ahead *ahead, const struct lane *lane,
                              bool announces_gap, struct queued_record *copy, uint8_t *bytes)
{
	const uint8_t *data = lane->head.data;
	uint32_t size = lane->head.size;

	record_copy(&copy->record, &lane->head, data ? bytes : NULL);
	copy->key = lane->key;
	copy->ordinal = lane_ordinal(lane);
	copy->epoch = (uint32_t)ahead->epoch;
	copy->announces_gap = announces_gap;
	for (uint32_t done = 0; data && done < size; done += READ_SLACK)
		memcpy(bytes + done, data + done, READ_SLACK);
	return bytes + size;
}

static void fill(struct read_ahead *ahead, struct record_chunk *chunk)
{
	struct merge *merge = &ahead->merge;
	struct queued_record *copy = chunk->records, *last = copy + CHUNK_RECORDS;
	uint8_t *bytes = chunk->bytes, *limit = bytes + CHUNK_BYTES;
	struct lane *lane;

	while ((lane = merge_winner(merge)) && copy < last && bytes < limit) {
		if (UNLIKELY(ahead->epoch != merge->shared.epoch)) {
			ahead->epoch = merge->shared.epoch;
			ahead->lanes_announced = 0;
		}
		if (UNLIKELY(ahead->lanes_announced < merge->count)) {
			lane = &merge->lanes[ahead->lanes_announced++];
		} else {
			/* A silent gap is only announced. */
			if (!is_silent_gap(&lane->head))
				bytes = copy_head(ahead, lane, false, copy++, bytes);
			merge_advance(merge, lane);
		}
		if (UNLIKELY(lane->head.kind != FTD_RECORD_EVENT) && lane->state == LANE_READY)
			bytes = copy_head(ahead, lane, true, copy++, bytes);
	}
	chunk->count = (size_t)(copy - chunk->records);
	chunk->progress = merge_progress(merge);
	chunk->is_last = !lane;
}

/* Writing to one that another core has read costs up to three times as much. */
static struct record_chunk *choose_chunk(struct read_ahead *ahead)
{
	struct record_chunk *chosen = NULL;

	FOR_EACH_OF(struct record_chunk, chunk, ahead->chunks, ahead->chunk_count) {
		if (chunk->is_queued)
			continue;
		if (!chunk->count || pthread_equal(chunk->reader, pthread_self()))
			return chunk;
		chosen = chunk;
	}
	return chosen;
}

/* It lets go of the lock while it fills. */
static bool fill_next(struct read_ahead *ahead)
{
	if (ahead->is_filling || ahead->is_over || ahead->filled - ahead->emptied == QUEUED_CHUNKS)
		return false;
	struct record_chunk *chunk = choose_chunk(ahead);

	ahead->is_filling = chunk->is_queued = true;
	pthread_mutex_unlock(&ahead->lock);
	fill(ahead, chunk);
	pthread_mutex_lock(&ahead->lock);
	ahead->is_filling = false;
	ahead->is_over |= chunk->is_last;
	ahead->queue[ahead->filled++ % QUEUED_CHUNKS] = chunk;
	pthread_cond_broadcast(&ahead->changed);
	return true;
}

bool read_ahead_help(struct read_ahead *ahead)
{
	pthread_mutex_lock(&ahead->lock);
	bool has_filled = ahead->chunk_count > 1 && fill_next(ahead);

	pthread_mutex_unlock(&ahead->lock);
	return has_filled;
}

static void *keep_filling(void *argument)
{
	struct read_ahead *ahead = argument;

	pthread_mutex_lock(&ahead->lock);
	while (!ahead->is_over) {
		if (!fill_next(ahead))
			pthread_cond_wait(&ahead->changed, &ahead->lock);
	}
	pthread_mutex_unlock(&ahead->lock);
	return NULL;
}

const struct queued_record *read_ahead_refill(struct read_ahead *ahead)
{
	struct record_chunk *chunk = ahead->current;

	if (chunk && chunk->is_last)
		return NULL;
	if (!chunk && ahead->wants_thread)
		ahead->has_thread = thread_start(&ahead->thread, keep_filling, ahead);
	pthread_mutex_lock(&ahead->lock);
	if (chunk) {
		chunk->is_queued = false;
		chunk->reader = pthread_self();
		ahead->emptied++;
	}
	pthread_cond_broadcast(&ahead->changed);
	while (ahead->filled == ahead->emptied) {
		if (!fill_next(ahead))
			pthread_cond_wait(&ahead->changed, &ahead->lock);
	}
	pthread_mutex_unlock(&ahead->lock);
	chunk = ahead->current = ahead->queue[ahead->emptied % QUEUED_CHUNKS];
	ahead->progress = chunk->progress;
	ahead->next = chunk->records;
	ahead->end = chunk->records + chunk->count;
	return chunk->count ? ahead->next : NULL;
}

bool read_ahead_check(const struct read_ahead *ahead, struct ftd_error *error)
{
	return !ahead->current || !ahead->current->is_last || ahead->next != ahead->end ||
	       merge_check(&ahead->merge, error);
}

void read_ahead_close(struct read_ahead *ahead)
{
	if (ahead->has_thread) {
		pthread_mutex_lock(&ahead->lock);
		ahead->is_over = true;
		pthread_cond_broadcast(&ahead->changed);
		pthread_mutex_unlock(&ahead->lock);
		pthread_join(ahead->thread, NULL);
	}
	free(ahead->chunks);
	merge_free(&ahead->merge);
}
