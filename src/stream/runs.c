#include "stream/runs.h"

bool runs_add(struct run_list *runs, uint64_t number, struct period times)
{
	size_t at = runs->count;

	while (at && runs->items[at - 1].number > number)
		at--;
	if (at && runs->items[at - 1].number == number) {
		runs->items[at - 1].times = period_union(runs->items[at - 1].times, times);
	} else if (runs->count == MAX_RUNS) {
		if (at == MAX_RUNS)
			runs->items[at - 1] = (struct run){ number, times };
	} else {
		if (!LIST_ADD(runs))
			return false;
		memmove(&runs->items[at + 1], &runs->items[at],
		        (runs->count - 1 - at) * sizeof(struct run));
		runs->items[at] = (struct run){ number, times };
	}
	return true;
}

/* How far `own` reaches out of `frame`. */
static uint64_t overhang(struct period own, struct period frame)
{
	return MAX(frame.first - MIN(own.first, frame.first), own.last - MIN(frame.last, own.last));
}

void runs_align(struct run_list *runs, const struct run_list *pattern)
{
	if (pattern->count == MAX_RUNS)
		return;
	for (size_t i = 0, best = 0; i < runs->count; i++, best++) {
		struct period own = runs->items[i].times;

		/* A later run has to fit clearly better, and leave room for those that follow. */
		for (size_t other = best + 1; other + runs->count - i <= pattern->count; other++) {
			if (overhang(own, pattern->items[other].times) + MAX_STEP_BACK / 2 <
			    overhang(own, pattern->items[best].times) / 2)
				best = other;
		}
		runs->items[i].number = best;
	}
}
