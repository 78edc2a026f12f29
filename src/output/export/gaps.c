#include "output/export/gaps.h"

static bool note(struct gap_tracker *gaps, enum note_kind kind, uint64_t offset, uint64_t epoch)
{
	note_list *notes = gaps->notes;

	if (!notes)
		return true;
	const struct cpu_note *last = notes->count ? &notes->items[notes->count - 1] : NULL;

	if (last && last->kind == kind && last->offset == offset && last->epoch == epoch)
		return true;
	return LIST_PUSH(notes, gaps->writer->error,
	                 (struct cpu_note){ gaps->lane->head.cpu, offset, kind, epoch });
}

static bool note_gap(struct gap_tracker *gaps)
{
	return note(gaps, NOTE_GAP, page_writer_offset(gaps->writer), 0);
}

bool gaps_before_head(struct gap_tracker *gaps)
{
	const struct lane *lane = gaps->lane;
	const struct ftd_record *head = &lane->head;
	bool restarts = lane->epoch != gaps->epoch;
	bool is_gap =
		head->kind == FTD_RECORD_EVENT
			? gaps->has_context && head->follows_gap
			: head->kind == FTD_RECORD_DAMAGE && head->damage != FTD_DAMAGE_UNCOMMITTED;

	if ((restarts || head->wild != gaps->is_wild) && !page_writer_close_page(gaps->writer))
		return false;
	gaps->epoch = lane->epoch;
	gaps->is_wild = head->wild;
	if (restarts && !note(gaps, NOTE_EPOCH, gaps->writer->size, gaps->epoch))
		return false;
	return !is_gap || note_gap(gaps);
}

/* A cut may leave too little around a wild page to tell that it is, so gaps keep spans from it. */
bool gaps_after_wild_head(struct gap_tracker *gaps)
{
	return note(gaps, NOTE_WILD, gaps->writer->size, 0) && note_gap(gaps);
}

/* Whether a mark that the selection left out may reach into the cut. */
static bool has_unsure_edges(const struct lane *lane)
{
	const struct ftd_selection *selection = lane->shared->selection;
	const struct ftd_capture *capture = lane->shared->capture;
	const struct contents_cpu *cpu = cpu_at(capture, lane->head.lane);
	const struct cpu_index *index = &capture->index->cpus[lane->head.lane];

	if (!selection_has_cpu(selection, lane->head.lane))
		return cpu->pages.size || cpu->gap_count || cpu->about.dropped ||
		       cpu->about.entries || capture->contents.is_live;
	if (!selection || !selection->uses_index)
		return false;
	if (lane_was_read_before(lane) || lane->position.entries > lane->first_drop)
		return true;
	/* Marks pass a period by all the time that they cover, but a count by their place alone. */
	bool goes_by_place = selection->least.epoch || selection->least.key ||
	                     selection->cpus[lane->head.lane].skip ||
	                     capture->index->epochs.count > 1;

	return goes_by_place && (lane->position.has_flaws || cpu->about.dropped || index->unsaved);
}

bool gaps_finish(struct gap_tracker *gaps)
{
	const struct contents_cpu *cpu = cpu_at(gaps->lane->shared->capture, gaps->lane->head.lane);
	bool is_unsure = has_unsure_edges(gaps->lane) || (gaps->has_context && cpu->pages.size);

	/* The counter that shows it is kept only beside records. */
	if ((is_unsure || lane_was_read_before(gaps->lane)) && !note(gaps, NOTE_GAP, 0, 0))
		return false;
	return !is_unsure || note_gap(gaps);
}

void gaps_note_cuts(const struct lanes *lanes, uint8_t *cuts)
{
	const struct ftd_selection *selection = lanes->selection;

	for (size_t id = 0; selection && id < lanes->filter.last_rule; id++) {
		const struct id_rule *rule = &lanes->filter.rules[id];
		enum event_cut cut = CUT_BY_PLACE;

		if (!rule->event)
			continue;
		if (!rule->selected || (rule->filter && rule->filter->op != OP_CONSTANT) ||
		    selection->matches || (selection->chosen && !selection->group_starts))
			cut = CUT_BY_FIELDS;
		else if (selection->pids.ranges.count || selection->comms.count)
			cut = CUT_BY_TASK;
		cuts[rule->event->index] = (uint8_t)MAX(cuts[rule->event->index], cut);
	}
}
