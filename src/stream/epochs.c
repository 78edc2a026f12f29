#include "stream/epochs.h"

bool epochs_add(struct epoch_list *epochs, uint64_t number, struct period times)
{
	size_t at = epochs->count;

	while (at && epochs->items[at - 1].number > number)
		at--;
	if (at && epochs->items[at - 1].number == number) {
		epochs->items[at - 1].times = period_union(epochs->items[at - 1].times, times);
	} else if (epochs->count == MAX_EPOCHS) {
		if (at == MAX_EPOCHS)
			epochs->items[at - 1] = (struct epoch){ number, times };
	} else {
		if (!LIST_ADD(epochs))
			return false;
		memmove(&epochs->items[at + 1], &epochs->items[at],
		        (epochs->count - 1 - at) * sizeof(struct epoch));
		epochs->items[at] = (struct epoch){ number, times };
	}
	return true;
}

/* How far `own` reaches out of `frame`. */
static uint64_t overhang(struct period own, struct period frame)
{
	return MAX(frame.first - MIN(own.first, frame.first), own.last - MIN(frame.last, own.last));
}

void epochs_align(struct epoch_list *epochs, const struct epoch_list *pattern)
{
	if (pattern->count == MAX_EPOCHS)
		return;
	for (size_t i = 0, best = 0; i < epochs->count; i++, best++) {
		struct period own = epochs->items[i].times;

		/* A later epoch has to fit clearly better, and leave room for those that follow. */
		for (size_t other = best + 1; other + epochs->count - i <= pattern->count;
		     other++) {
			if (overhang(own, pattern->items[other].times) + MAX_STEP_BACK / 2 <
			    overhang(own, pattern->items[best].times) / 2)
				best = other;
		}
		epochs->items[i].number = best;
	}
}
