/*
 * How a set of numbers is spread. A few are kept as they are. Many are counted in buckets, 64 for
 * each power of two, so that a percentile is within 0.8% and memory has a bound. A zeroed spread is
 * empty; whoever adds to one frees it.
 */
#pragma once

#include "base/util.h"

struct spread {
	uint64_t count, total, least, most; /* the total stops at UINT64_MAX */
	double squares;                     /* the sum of the values' squares */
	uint64_t *words; /* the values while there are few, and then the buckets' counts */
};

/* False if memory runs out. */
bool spread_add(struct spread *spread, uint64_t value);
/* Moves all of `other` into it, and leaves that empty. False if memory runs out. */
bool spread_take(struct spread *spread, struct spread *other);
/* The value that has this place from the least, which is 1; 0 if it is empty. It may sort them. */
uint64_t spread_at(struct spread *spread, uint64_t rank);
void spread_free(struct spread *spread);

/* The rank of the least value that so many percent are not above. */
static inline uint64_t nearest_rank(uint64_t count, unsigned percent)
{
	return (count * percent + 99) / 100;
}

static inline uint64_t spread_percentile(struct spread *spread, unsigned percent)
{
	return spread_at(spread, nearest_rank(spread->count, percent));
}
