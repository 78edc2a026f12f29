/* All lanes merged by time, through a tournament tree. Equal times go to the lowest CPU. */
#pragma once

#include "stream/lane.h"

struct contender {
	uint64_t key;
	size_t lane;
};

struct ftd_reader {
	struct lanes shared;
	struct lane *lanes;
	size_t count;
	struct contender *tree; /* the winner is at 1, and lane i at leaves + i */
	size_t leaves;
	struct lane *given; /* whose head was handed out last, and has yet to be replaced */
	struct line_maker *line_maker; /* for ftd_render */
	void (*free_line_maker)(struct line_maker *line_maker);
};

/* Replaces a lane's head, whether or not it is the winner. */
HOT_INLINE void reader_advance(struct ftd_reader *reader, struct lane *lane)
{
	lane_advance(lane);
	struct contender *tree = reader->tree;
	struct contender best = { lane->key, lane->head.lane };

	for (size_t at = reader->leaves + best.lane; at > 1; at /= 2) {
		struct contender rival = tree[at ^ 1];
		/* Who wins is a coin toss, so it is decided with a mask and not with a branch. */
		uint64_t loses = -(uint64_t)(rival.key < best.key + (at & 1));

		tree[at] = best;
		best.key ^= (best.key ^ rival.key) & loses;
		best.lane ^= (best.lane ^ rival.lane) & (size_t)loses;
	}
	tree[1] = best;
}

/* The lane whose head is next; NULL at the end, and after a failure. */
HOT_INLINE struct lane *reader_winner(const struct ftd_reader *reader)
{
	if (reader->tree[1].key == KEY_DONE || reader->shared.io.error.code)
		return NULL;
	return &reader->lanes[reader->tree[1].lane];
}

/* False, with the error, if the reader failed. */
bool reader_check(const struct ftd_reader *reader, struct ftd_error *error);
/* How many bytes of pages there are to read. */
uint64_t reader_bytes(const struct ftd_reader *reader);
/* The share of the selected bytes that has been read. */
double reader_progress(const struct ftd_reader *reader);

static inline void reader_cleanup(struct ftd_reader **reader)
{
	ftd_reader_free(*reader);
}
