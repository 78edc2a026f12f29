/* What the files that make up a lane call in each other. Nothing else includes this. */
#pragma once

#include "stream/lane.h"

static inline const struct contents_cpu *lane_cpu(const struct lane *lane)
{
	return cpu_at(lane->shared->capture, lane->head.lane);
}

/*
 * Whether the head, which covers `times`, is in the selection's period, among its last N records,
 * and not before a seek's target.
 */
HOT_INLINE bool lane_is_in_range(struct lane *lane, struct period times)
{
	const struct ftd_selection *selection = lane->shared->selection;
	struct moment moment = lane_moment(lane);

	if (!selection)
		return !is_before(moment, lane->target);
	if (period_is_empty(period_overlap(selection->times, times)) ||
	    !is_before(moment, selection->limit))
		return false;
	bool is_early = is_before(moment, selection->least);

	if (LIKELY(!is_early && !lane->skip))
		return !is_before(moment, lane->target);
	lane->skip -= !is_early;
	/* Its stack trace is left out with it. */
	if (lane->head.kind == FTD_RECORD_EVENT)
		*owner_verdict(&lane->memory, lane->head.data) = REJECTED;
	return false;
}

/* lane_seek.c: reads the next batch that can hold something selected. At the end, frees the source.
 */
void lane_read_batch(struct lane *lane);

/* lane_marks.c: steps until a mark is the head (true), the lane stops, or it has records again. */
bool lane_step_between_records(struct lane *lane);
/* Makes a record that does not fit its format the head. True if it is selected. */
bool lane_mark_record(struct lane *lane, const struct entry *entry, enum ftd_damage damage);
