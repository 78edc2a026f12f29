/* Where a lane starts, and which segments of the index it need not read. */
#include "stream/lane.h"

#define READ_AHEAD (64U << 10)
#define READ_AHEAD_IN_ALL (2U << 20)

bool lanes_init(struct lanes *lanes, const struct ftd_capture *capture,
                const struct ftd_selection *selection)
{
	*lanes = (struct lanes){
		.capture = capture,
		.selection = selection,
		.rules = calloc(capture->catalog->id_limit + 1, sizeof(struct id_rule)),
		.last_rule = capture->catalog->id_limit,
		.side_by_side = 1,
		.big_endian = capture->facts->machine.big_endian,
	};
	lanes_find_switch_fields(lanes);
	index_align(capture, &lanes->io.error);
	return lanes->rules && (!selection || !selection->where ||
	                        evaluator_init(&lanes->evaluator, capture->facts));
}

void lanes_free(struct lanes *lanes)
{
	raw_io_free(&lanes->io);
	evaluator_free(&lanes->evaluator);
	arena_free(&lanes->arena);
	free(lanes->rules);
}

bool lanes_check(const struct lanes *lanes, struct ftd_error *error)
{
	return contents_check_memory(&lanes->capture->contents, error) &&
	       error_check(&lanes->io.error, error);
}

struct source *lane_open_source(const struct lane *lane)
{
	size_t read_ahead = MIN(READ_AHEAD, READ_AHEAD_IN_ALL / lane->shared->side_by_side);

	return source_open(lane_cpu(lane), &lane->shared->io, read_ahead & ~(size_t)4095);
}

void lane_free(struct lane *lane)
{
	source_close(&lane->source);
	source_close(&lane->lookup.source);
}

/*
 * A full buffer drops records only where a page ends (rb_move_tail). If nothing was read from it,
 * that is after all that `entries` counts. Else it can be after any page, as can a commit overrun.
 * An export lists these places among its gaps.
 */
static uint64_t first_drop(const struct contents_cpu *cpu)
{
	if (cpu->gap_count || !(cpu->about.dropped || cpu->about.commit_overrun))
		return UINT64_MAX;
	if (cpu->about.commit_overrun || number_after(cpu->stats, "read events:"))
		return 1;
	return MAX(cpu->about.entries, 1);
}

/*
 * Whether the CPU's counters count records that are neither in its pages nor in damage. Unless the
 * file merely stops early, nothing says between which pages they were.
 */
static bool lacks_inner_pages(const struct lane *lane)
{
	const struct ftd_capture *capture = lane->shared->capture;
	const struct cpu_index *index = &capture->index->cpus[lane->head.lane];
	const struct ftd_cpu *counters = &lane_cpu(lane)->about;

	if (!counters->entries || !index_build(capture, &lane->shared->io.error))
		return false;
	const struct cpu_position *end = &index->segments.items[index->segments.count - 1].position;

	/* A buffer that dropped records ends in a full page too. */
	return end->entries < counters->entries && !end->damaged &&
	       (!index->ends_in_full_page || counters->dropped);
}

void lane_open(struct lane *lane, struct lanes *shared, size_t cpu, struct moment target)
{
	const struct ftd_selection *selection = shared->selection;
	const struct index *index = shared->capture->index;
	bool has_target = target.epoch || target.key;

	*lane = (struct lane){ .shared = shared, .head.lane = (uint16_t)cpu, .phase = PHASE_END };
	lane->head.cpu = (uint16_t)lane_cpu(lane)->about.number;
	if (shared->io.error.code || !selection_has_cpu(selection, cpu) ||
	    (has_target && !index_build(shared->capture, &shared->io.error)) ||
	    !(lane->source = lane_open_source(lane)))
		return;
	lane->phase = PHASE_EPOCH; /* of an empty batch, which stands for the start */
	lane->epoch = index_epoch(index, cpu, 0);
	lane->target = target;
	lane->first_drop =
		shared->shows_gaps && lacks_inner_pages(lane) ? 0 : first_drop(lane_cpu(lane));
	lane->tests_records = selection || has_target || is_log_message(&lane->head);
	lane->skip = selection ? selection->cpus[cpu].skip : 0;
	if (lane_cpu(lane)->pages.size && (has_target || (selection && selection->uses_index)))
		lane->segment = index->cpus[cpu].segments.items;
}

static bool may_hold_selected(const struct lane *lane, const struct segment *segment)
{
	const struct ftd_selection *selection = lane->shared->selection;
	struct moment end =
		segment_start(lane->shared->capture->index, lane->head.lane, segment + 1);

	/* What is to be skipped was counted from the selection's own start. */
	return (lane->skip || !is_before(end, lane->target)) &&
	       (!selection || (!is_before(end, selection->least) &&
	                       !period_is_empty(period_overlap(segment->times, selection->times))));
}

/* At the start of a segment, moves on to the next that is worth reading. False if there is none. */
static bool choose_segment(struct lane *lane)
{
	const struct ftd_selection *selection = lane->shared->selection;
	const struct index *index = lane->shared->capture->index;
	const struct cpu_index *cpu = &index->cpus[lane->head.lane];
	const struct segment *end = &cpu->segments.items[cpu->segments.count - 1],
			     *chosen = lane->segment;

	if (selection && !is_before(lane_moment(lane), selection->limit))
		chosen = end;
	while (chosen < end && !may_hold_selected(lane, chosen))
		chosen++;
	/* A stack trace at its start goes with a record in the segment before. */
	if (chosen > lane->segment && chosen < end && selection &&
	    (selection->events || selection->where || selection->matches))
		chosen--;
	if (chosen > lane->segment) {
		lane->source->place = chosen->bookmark;
		lane->position = chosen->position;
		lane->key = chosen->key;
		lane->epoch = index_epoch(index, lane->head.lane, lane->position.epoch);
		lane->memory = (struct filter_memory){ 0 };
	}
	lane->segment = chosen + 1;
	return chosen < end;
}

void lane_read_batch(struct lane *lane)
{
	struct batch *batch = &lane->batch;
	bool at_segment =
		lane->segment && lane->segment->position.batches == lane->position.batches;

	if ((at_segment && !choose_segment(lane)) || !source_next(lane->source, batch)) {
		*batch = (struct batch){ .offset = lane_cpu(lane)->pages.size };
		lane_free(lane);
	}
	lane->entry = lane->entries_end = batch->entries;
}
