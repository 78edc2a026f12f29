/*
 * When a CPU's records came, counted in one pass, before the trace's period is known. The bins are
 * a power of two wide, and double whenever the times so far outgrow them. A zeroed one is empty.
 */
#pragma once

#include "stream/course.h"

#define ACTIVITY_BINS 512 /* a power of two */
#define ACTIVITY_STEPS 24

struct activity {
	uint64_t bins[ACTIVITY_BINS]; /* a ring: a time's bin is its number modulo the size */
	struct period times;
	unsigned shift;
	bool has_times;
};

void activity_widen(struct activity *activity, uint64_t time);

HOT_INLINE void activity_add(struct activity *activity, uint64_t time)
{
	if (UNLIKELY(!activity->has_times || time < activity->times.first ||
	             (time >> activity->shift) - (activity->times.first >> activity->shift) >=
	                     ACTIVITY_BINS))
		activity_widen(activity, time);
	activity->times.last = MAX(activity->times.last, time);
	activity->bins[(time >> activity->shift) % ACTIVITY_BINS]++;
}

/* Adds each bin to the one of ACTIVITY_STEPS equal steps of `whole` that holds its middle. */
void activity_share_out(const struct activity *activity, struct period whole, uint64_t *steps);
