/*
 * How a set of durations is spread. A few are kept as they are. Many are counted in buckets, 64 for
 * each power of two, so that a percentile is within 0.8% and memory has a bound. A zeroed spread is
 * empty; whoever adds to one frees it.
 */
#pragma once

#include "base/util.h"

struct spread {
	uint64_t count, total, least, most; /* the total stops at UINT64_MAX */
	union {
		uint64_t *values;   /* while there are few; NULL for one or two */
		uint64_t **octaves; /* each one's buckets, or NULL */
	};
};

/* False if memory runs out. */
bool spread_add(struct spread *spread, uint64_t value);
/* Moves all of `other` into it, and leaves that empty. False if memory runs out. */
bool spread_take(struct spread *spread, struct spread *other);
/* The least value that so many percent are not above; 0 if it is empty. It may sort the values. */
uint64_t spread_percentile(struct spread *spread, unsigned percent);
void spread_free(struct spread *spread);
