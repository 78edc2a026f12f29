/*
 * All lanes merged by time, through a tournament tree. Equal times go to the lowest CPU, and one
 * epoch of the clock is finished before the next begins.
 *
 *	for (struct lane *lane; (lane = merge_winner(&merge)); merge_advance(&merge, lane))
 *		use(&lane->head);
 *	return merge_check(&merge, error);
 *
 * A merge belongs to one thread at a time, and must not be moved. It owns its lanes, and borrows
 * the capture and the selection.
 */
#pragma once

#include "stream/lane.h"

enum merge_order {
	ORDER_OF_TIME,
	ORDER_OF_TEXT,  /* records of one time keep the order that they had as lines */
	ORDER_OF_MARKS, /* only marks are in order; a lane gives all its records up to one */
};

struct merge {
	struct lanes shared; /* shared.epoch is the epoch of the clock that the winner is in */
	struct lane *lanes;
	size_t count;
	/* The tree, as two arrays. The winner is at 1, and lane i at leaves + i. */
	uint64_t *keys;
	struct lane **winners;
	size_t leaves;
	uint64_t lead;          /* with a key below this, the winner wins again */
	enum merge_order order; /* its owner may choose ORDER_OF_MARKS, once it has begun */
};

enum lanes_naming {
	LANES_NAMED,
	LANES_UNNAMED,   /* records have no task names */
	LANES_WITH_GAPS, /* named, with marks of DAMAGE_GAP, and without the log */
};

/* Starts at the first record. `selection` may be NULL. On failure too, call merge_free. */
bool merge_init(struct merge *merge, const struct ftd_capture *capture,
                const struct ftd_selection *selection, enum lanes_naming naming,
                struct ftd_error *error);
void merge_free(struct merge *merge);
void merge_seek(struct merge *merge, struct moment target);

/* Replaces a lane's head, whether or not it is the winner. */
HOT_INLINE void merge_advance(struct merge *merge, struct lane *lane)
{
	lane_advance(lane);
	uint64_t key = lane->key, *keys = merge->keys;
	struct lane **winners = merge->winners;

	if (UNLIKELY(merge->order != ORDER_OF_TIME) && lane->head.event) {
		if (merge->order == ORDER_OF_MARKS)
			key = lane->head.lane;
		else if (!is_log_message(&lane->head) && key < MAX_KEY - UINT16_MAX)
			key += load16(lane->head.data + TEXT_RANK_OFFSET, false);
	}
	if (key < merge->lead && lane == winners[1])
		return;
	struct lane *winner = lane;
	uint64_t lead = MAX_KEY;

	for (size_t at = merge->leaves + lane->head.lane; at > 1; at /= 2) {
		uint64_t rival = keys[at ^ 1];

		keys[at] = key;
		winners[at] = winner;
		/* Who wins is a coin toss, so it is decided without a branch. */
		winner = winners[at ^ (rival < key + (at & 1))];
		key = MIN(key, rival);
		lead = MIN(lead, rival);
	}
	keys[1] = key;
	winners[1] = winner;
	merge->lead = winner == lane ? lead : 0;
}

/* merge_winner, for when the lane at the top has no head. */
struct lane *merge_settle(struct merge *merge);

/* The lane whose head is next; NULL at the end, and after a failure. It may wait for a pipe. */
HOT_INLINE struct lane *merge_winner(struct merge *merge)
{
	struct lane *lane = merge->winners[1];

	return LIKELY(lane->state == LANE_READY && !merge->shared.io.error.code)
	               ? lane
	               : merge_settle(merge);
}

/* Whether merge_winner may have to wait, so that what has been read should go out first. */
HOT_INLINE bool merge_may_wait(const struct merge *merge)
{
	return merge->winners[1]->state == LANE_WAITING;
}

/* False, with the error, if the records ended early. */
static inline bool merge_check(const struct merge *merge, struct ftd_error *error)
{
	return lanes_check(&merge->shared, error);
}

/* How many bytes are left to read, and the share of all that lies behind. */
uint64_t merge_bytes(const struct merge *merge);
double merge_progress(const struct merge *merge);
