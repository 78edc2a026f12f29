#include "analysis/spans/picker.h"

static bool chooses_within_cpus(const struct ftd_selection *selection)
{
	return selection->events || selection_picks_records(selection) || selection->uses_index ||
	       selection->times.first || selection->times.last != UINT64_MAX;
}

bool picker_init(struct picker *picker, const struct ftd_capture *capture,
                 const struct ftd_selection *selection)
{
	*picker = (struct picker){ .selection = selection };
	if (!selection || !chooses_within_cpus(selection))
		return true;
	picker->tests_records = selection->events || selection->where || selection->picks;
	if (!lanes_init(&picker->shared, capture, selection))
		return false;
	picker->shared.unnamed = true;
	picker->shadows = calloc(cpu_count(capture) + 1, sizeof(*picker->shadows));
	return picker->shadows;
}

void picker_free(struct picker *picker)
{
	for (size_t i = 0; picker->shadows && i < cpu_count(picker->shared.capture); i++)
		lane_free(&picker->shadows[i]);
	free(picker->shadows);
	lanes_free(&picker->shared);
}

bool picker_passes(struct picker *picker, const struct ftd_record *record, uint64_t ordinal)
{
	const struct picks *picks = picker->selection->picks;

	if (picks && !picks_have(picks, record->lane, ordinal))
		return false;
	/* Context is picked whatever its event and its fields. */
	return picker->selection->group_starts ||
	       sieve_passes_fields(&picker->shared.sieve, record, &picker->shared.io.error);
}

bool picker_has_record(struct picker *picker, const struct ftd_record *record, uint64_t ordinal)
{
	size_t index = record->lane;

	if (!picker->shadows || !selection_has_cpu(picker->selection, index))
		return selection_has_cpu(picker->selection, index);
	if (record->kind != FTD_RECORD_EVENT)
		return period_has(picker_period(picker), record->time);
	struct lane *shadow = &picker->shadows[index];

	if (!shadow->shared) {
		lane_init(shadow, &picker->shared, index, cpu_count(picker->shared.capture));
		lane_rewind(shadow);
		lane_advance(shadow);
	}
	while (shadow->state == LANE_READY &&
	       (shadow->head.kind != FTD_RECORD_EVENT || lane_ordinal(shadow) < ordinal))
		lane_advance(shadow);
	return shadow->state == LANE_READY && lane_ordinal(shadow) == ordinal;
}

bool picker_has_cpu(const struct picker *picker, uint32_t number)
{
	const struct ftd_selection *selection = picker->selection;
	size_t count = selection ? cpu_count(selection->capture) : 0;
	bool has_all = true;

	if (number < count && cpu_at(selection->capture, number)->about.number == number &&
	    selection_has_cpu(selection, number))
		return true;
	for (size_t i = 0; i < count; i++) {
		if (!selection_has_cpu(selection, i))
			has_all = false;
		else if (cpu_at(selection->capture, i)->about.number == number)
			return true;
	}
	return has_all;
}

bool picker_has_task(const struct picker *picker, int32_t pid, const char *comm)
{
	return !picker->selection || (number_set_has(&picker->selection->pids, (uint32_t)pid) &&
	                              selection_has_comm(picker->selection, comm));
}

struct period picker_period(const struct picker *picker)
{
	const struct ftd_selection *selection = picker->selection;

	if (!selection)
		return ALL_TIME;
	return (struct period){ MAX(selection->times.first, selection->least.key),
		                selection->times.last };
}
