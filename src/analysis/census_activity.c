#include "analysis/census_activity.h"

static uint64_t bins_used(struct period times, unsigned shift)
{
	return (times.last >> shift) - (times.first >> shift) + 1;
}

void activity_widen(struct activity *activity, uint64_t time)
{
	struct activity wider = { .times = { time, time },
		                  .shift = activity->shift,
		                  .has_times = true };

	if (activity->has_times) {
		uint64_t first = activity->times.first >> activity->shift;

		wider.times = period_union(wider.times, activity->times);
		while (bins_used(wider.times, wider.shift) - 1 >= ACTIVITY_BINS)
			wider.shift++;
		for (uint64_t i = 0; i < bins_used(activity->times, activity->shift); i++)
			wider.bins[((first + i) >> (wider.shift - activity->shift)) %
			           ACTIVITY_BINS] += activity->bins[(first + i) % ACTIVITY_BINS];
	}
	*activity = wider;
}

void activity_share_out(const struct activity *activity, struct period whole, uint64_t *steps)
{
	uint64_t step_size = (whole.last - whole.first) / ACTIVITY_STEPS + 1;
	uint64_t first = activity->times.first >> activity->shift;

	for (uint64_t i = 0; i < bins_used(activity->times, activity->shift); i++) {
		uint64_t middle = (first + i) << activity->shift | (1ULL << activity->shift) / 2;
		uint64_t time = MIN(MAX(middle, whole.first), whole.last);

		steps[(time - whole.first) / step_size] +=
			activity->bins[(first + i) % ACTIVITY_BINS];
	}
}
