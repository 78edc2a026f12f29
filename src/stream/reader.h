/* All lanes merged by time, through a tournament tree. Equal times go to the lowest CPU. */
#pragma once

#include "stream/lane.h"

struct contender {
	uint64_t key;
	struct lane *lane;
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
	size_t at = reader->leaves + lane->head.lane;
	uint64_t key = lane->key;
	uintptr_t winner = (uintptr_t)lane;

	for (; at > 1; at /= 2) {
		tree[at] = (struct contender){
			key, (struct lane *)winner
		}; // NOLINT(performance-no-int-to-ptr)
		/* Who wins is a coin toss, so it is decided with masks and not with a branch. */
		struct contender rival = tree[at ^ 1];
		uint64_t loses = -(uint64_t)(rival.key < key + (at & 1));

		key ^= (key ^ rival.key) & loses;
		winner ^= (winner ^ (uintptr_t)rival.lane) & (uintptr_t)loses;
	}
	tree[1] = (struct contender){ key,
		                      (struct lane *)winner }; // NOLINT(performance-no-int-to-ptr)
}

/* The lane whose head is next; NULL at the end, and after a failure. */
HOT_INLINE struct lane *reader_winner(const struct ftd_reader *reader)
{
	return reader->tree[1].key == KEY_DONE || reader->shared.io.error.code
	               ? NULL
	               : reader->tree[1].lane;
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
