/*
 * A set of records, as a bit for each record of each lane. It serves selections that no test of one
 * record can decide, such as "the three before each match". A record is known by its lane and by
 * lane_ordinal(). The selection owns its picks, and they do not change once it is made.
 */
#pragma once

#include "base/util.h"

struct picks {
	size_t lane_count;
	struct lane_picks {
		uint64_t *words;
		size_t count;
	} lanes[];
};

/* An empty set; NULL if memory runs out. */
struct picks *picks_new(size_t lane_count);
void picks_free(struct picks *picks);
/* In any order. False if memory runs out. */
bool picks_add(struct picks *picks, size_t lane, uint64_t ordinal);

static inline bool picks_have(const struct picks *picks, size_t lane, uint64_t ordinal)
{
	return ordinal / 64 < picks->lanes[lane].count &&
	       picks->lanes[lane].words[ordinal / 64] >> ordinal % 64 & 1;
}

static inline void picks_cleanup(struct picks **picks)
{
	picks_free(*picks);
}
