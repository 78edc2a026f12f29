#include "stream/merge.h"

bool merge_init(struct merge *merge, const struct ftd_capture *capture,
                const struct ftd_selection *selection, enum lanes_naming naming,
                struct ftd_error *error)
{
	size_t count = naming == LANES_WITH_GAPS ? cpu_count(capture) : lane_count(capture);

	*merge = (struct merge){ .leaves = 1 };
	while (merge->leaves < count)
		merge->leaves *= 2;
	merge->lanes = calloc(merge->leaves, sizeof(*merge->lanes));
	merge->keys = calloc(2 * merge->leaves, sizeof(*merge->keys));
	merge->winners = calloc(2 * merge->leaves, sizeof(struct lane *));
	if (!merge->lanes || !merge->keys || !merge->winners ||
	    !lanes_init(&merge->shared, capture, selection))
		return error_no_memory(error);
	merge->shared.merged = true;
	merge->shared.unnamed = naming == LANES_UNNAMED;
	merge->shared.shows_gaps = naming == LANES_WITH_GAPS;
	merge->shared.side_by_side = merge->count = count;
	merge_seek(merge, FIRST_MOMENT);
	return true;
}

void merge_free(struct merge *merge)
{
	for (size_t i = 0; i < merge->count; i++)
		lane_free(&merge->lanes[i]);
	lanes_free(&merge->shared);
	free(merge->lanes);
	free(merge->keys);
	free(merge->winners);
}

void merge_seek(struct merge *merge, struct moment target)
{
	merge->shared.epoch = merge->lead = 0;
	merge->order = merge->shared.capture->is_text ? ORDER_OF_TEXT : ORDER_OF_TIME;
	for (size_t i = 0; i < 2 * merge->leaves; i++) {
		merge->keys[i] = KEY_DONE;
		merge->winners[i] = merge->lanes;
	}
	for (size_t i = 0; i < merge->count; i++) {
		lane_free(&merge->lanes[i]);
		lane_open(&merge->lanes[i], &merge->shared, i, target);
		merge_advance(merge, &merge->lanes[i]);
	}
}

static void begin_next_epoch(struct merge *merge)
{
	uint64_t epoch = UINT64_MAX;

	for (size_t i = 0; i < merge->count; i++) {
		if (merge->lanes[i].state == LANE_PARKED)
			epoch = MIN(epoch, merge->lanes[i].epoch);
	}
	merge->shared.epoch = epoch;
	merge->lead = 0;
	for (size_t i = 0; i < merge->count; i++) {
		if (merge->lanes[i].state == LANE_PARKED && merge->lanes[i].epoch == epoch)
			merge_advance(merge, &merge->lanes[i]);
	}
}

struct lane *merge_settle(struct merge *merge)
{
	while (!merge->shared.io.error.code && merge->keys[1] != KEY_DONE) {
		struct lane *lane = merge->winners[1];

		if (lane->state == LANE_READY)
			return lane;
		if (lane->state == LANE_PARKED)
			begin_next_epoch(merge);
		else
			merge_advance(merge, lane);
	}
	return NULL;
}

static uint64_t count_bytes(const struct merge *merge, bool read_only)
{
	uint64_t total = 0;

	for (size_t i = 0; i < merge->count; i++) {
		uint64_t size = cpu_at(merge->shared.capture, i)->pages.size;

		if (selection_has_cpu(merge->shared.selection, i))
			total += read_only ? MIN(lane_offset(&merge->lanes[i]), size) : size;
	}
	return total;
}

uint64_t merge_bytes(const struct merge *merge)
{
	return count_bytes(merge, false) - count_bytes(merge, true);
}

double merge_progress(const struct merge *merge)
{
	return (double)count_bytes(merge, true) / (double)MAX(count_bytes(merge, false), 1);
}
