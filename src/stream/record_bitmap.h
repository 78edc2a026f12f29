/*
 * A set of records, as a bit for each record of each lane. It serves selections that no test of one
 * record can decide, such as "the three before each match". A record is known by its lane and by
 * lane_ordinal(). The selection owns its bitmaps, and they do not change once it is made.
 */
#pragma once

#include "base/util.h"

struct record_bitmap {
	size_t lane_count;
	struct lane_bits {
		uint64_t *words;
		size_t count;
	} lanes[];
};

/* An empty set; NULL if memory runs out. */
struct record_bitmap *record_bitmap_new(size_t lane_count);
void record_bitmap_free(struct record_bitmap *bitmap);
/* In any order. False if memory runs out. */
bool record_bitmap_add(struct record_bitmap *bitmap, size_t lane, uint64_t ordinal);

static inline bool record_bitmap_has(const struct record_bitmap *bitmap, size_t lane,
                                     uint64_t ordinal)
{
	return ordinal / 64 < bitmap->lanes[lane].count &&
	       bitmap->lanes[lane].words[ordinal / 64] >> ordinal % 64 & 1;
}

/* For a bitmap that narrows a selection, where NULL stands for every record. */
static inline bool record_bitmap_allows(const struct record_bitmap *bitmap, size_t lane,
                                        uint64_t ordinal)
{
	return !bitmap || record_bitmap_has(bitmap, lane, ordinal);
}

static inline void record_bitmap_cleanup(struct record_bitmap **bitmap)
{
	record_bitmap_free(*bitmap);
}
