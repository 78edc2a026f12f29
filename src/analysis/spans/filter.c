/* Applies the selection to the records that the engine reads. */
#include "analysis/spans/engine.h"

bool span_filter_init(struct span_filter *filter, const struct ftd_capture *capture,
                      const struct ftd_selection *selection)
{
	*filter = (struct span_filter){ .selection = selection, .period = ALL_TIME };
	if (!selection)
		return true;
	filter->period = (struct period){ MAX(selection->times.first, selection->least.key),
		                          selection->times.last };
	for (size_t i = 0; i < cpu_count(capture); i++) {
		filter->has_cpu[cpu_at(capture, i)->about.number] |=
			selection_has_cpu(selection, i);
		filter->lacks_cpus |= !selection_has_cpu(selection, i);
	}
	if (!selection_chooses_within_cpus(selection))
		return true;
	filter->tests_records =
		selection->events || selection->where || selection->chosen || selection->matches;
	if (!lanes_init(&filter->shared, capture, selection))
		return false;
	filter->shared.unnamed = true;
	filter->shared.side_by_side = cpu_count(capture);
	filter->selected_lanes = calloc(cpu_count(capture) + 1, sizeof(*filter->selected_lanes));
	return filter->selected_lanes;
}

void span_filter_free(struct span_filter *filter)
{
	for (size_t i = 0; filter->selected_lanes && i < cpu_count(filter->shared.capture); i++)
		lane_free(&filter->selected_lanes[i]);
	free(filter->selected_lanes);
	lanes_free(&filter->shared);
}

bool span_filter_passes(struct span_filter *filter, const struct queued_record *queued)
{
	const struct ftd_selection *selection = filter->selection;

	if (!record_bitmap_allows(selection->chosen, queued->record.lane, queued->ordinal) ||
	    !record_bitmap_allows(selection->matches, queued->record.lane, queued->ordinal))
		return false;
	/* Context is picked whatever its event and its fields. */
	return selection->group_starts || lanes_select_fields(&filter->shared, &queued->record);
}

/* It is selected if a lane that has the selection gives it too. */
bool spans_record_is_selected(struct spans *spans)
{
	struct span_filter *filter = &spans->filter;
	const struct ftd_record *record = &spans->given->record;
	uint64_t ordinal = spans->given->ordinal;
	size_t index = record->lane;

	if (!filter->selected_lanes || !selection_has_cpu(filter->selection, index))
		return selection_has_cpu(filter->selection, index);
	if (record->kind != FTD_RECORD_EVENT)
		return period_has(filter->period, record->time);
	struct lane *lane = &filter->selected_lanes[index];

	if (!lane->shared) {
		lane_open(lane, &filter->shared, index, FIRST_MOMENT);
		lane_advance(lane);
	}
	while (lane->state == LANE_READY &&
	       (lane->head.kind != FTD_RECORD_EVENT || lane_ordinal(lane) < ordinal))
		lane_advance(lane);
	return lane->state == LANE_READY && lane_ordinal(lane) == ordinal;
}
