/* Where a lane starts, which segments of the index it need not read, and which records it gives. */
#include "stream/lane.h"

#include "base/lines.h"
#include "input/log/log.h"

#define READ_AHEAD (64U << 10)
#define READ_AHEAD_IN_ALL (2U << 20)

bool lanes_init(struct lanes *lanes, const struct ftd_capture *capture,
                const struct ftd_selection *selection)
{
	*lanes = (struct lanes){
		.capture = capture,
		.selection = selection,
		.switch_fields = find_switch_fields(capture->catalog),
		.big_endian = capture->facts->machine.big_endian,
	};
	index_align(capture, &lanes->io.error);
	return record_filter_init(&lanes->filter, capture, selection);
}

void lanes_free(struct lanes *lanes)
{
	raw_io_free(&lanes->io);
	record_filter_free(&lanes->filter);
}

bool lanes_check(const struct lanes *lanes, struct ftd_error *error)
{
	return contents_check_memory(&lanes->capture->contents, error) &&
	       error_check(&lanes->io.error, error);
}

void lane_init(struct lane *lane, struct lanes *shared, size_t index, size_t company)
{
	const struct contents_cpu *cpu = cpu_at(shared->capture, index);

	*lane = (struct lane){
		.shared = shared,
		.head = { .cpu = (uint16_t)cpu->about.number, .lane = (uint16_t)index },
		.phase = PHASE_END,
		.lookup = { .capture = shared->capture,
		            .cpu = cpu,
		            .io = &shared->io,
		            .read_ahead =
		                    MIN(READ_AHEAD, READ_AHEAD_IN_ALL / company) & ~(size_t)4095 },
	};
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

void lane_seek(struct lane *lane, struct moment target)
{
	struct lanes *shared = lane->shared;
	const struct ftd_selection *selection = shared->selection;
	const struct index *index = shared->capture->index;
	size_t cpu = lane->head.lane;
	bool has_target = target.epoch || target.key;

	lane_free(lane);
	*lane = (struct lane){ .shared = shared,
		               .head = { .cpu = lane->head.cpu, .lane = lane->head.lane },
		               .phase = PHASE_END,
		               .lookup = lane->lookup };
	if (shared->io.error.code || !selection_has_cpu(selection, cpu) ||
	    (has_target && !index_build(shared->capture, &shared->io.error)) ||
	    !(lane->source = source_open(lane_cpu(lane), &shared->io, lane->lookup.read_ahead)))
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

void lane_name_task(struct lane *lane)
{
	static const char unknown[COMM_SIZE] = UNKNOWN_COMM;
	const struct batch *batch = &lane->batch;
	struct ftd_record *head = &lane->head;
	const char *name =
		batch->comms && head->pid > 0 ? batch->comms[lane->entry - 1 - batch->entries] : "";

	if (UNLIKELY(!event_layout(head->event)->has_pid)) {
		memset(head->comm, 0, COMM_SIZE);
		lane->comm_is_settled = false;
		return;
	}
	if (!*name)
		name = facts_task_name(lane->shared->capture->facts, head->pid);
	lane->comm_is_settled = name && !batch->comms;
	if (!name)
		name = comm_lookup_find(
			&lane->lookup, &lane->shared->switch_fields, head->pid, batch->offset,
			batch->offset + (uint64_t)(lane->entry - 1 - batch->entries));
	memcpy(head->comm, name ? name : unknown, COMM_SIZE);
}

/* A message is left out where a selected record of printk:console shows it already. */
OUT_OF_LINE static bool repeats_console(struct lane *lane)
{
	struct lanes *shared = lane->shared;
	const struct ftd_capture *capture = shared->capture;
	const struct ftd_selection *selection = shared->selection;
	const struct console_record *console =
		capture->log->messages.items[lane_ordinal(lane)].shown_by;

	if (!console || shared->repeats_console)
		return false;
	if (!selection)
		return true;
	if (selection->settled &&
	    record_bitmap_has(selection->settled, lane->head.lane, lane_ordinal(lane)))
		return false;
	const char *comm = facts_task_name(capture->facts, console->pid);
	struct ftd_record record = {
		.data = (const uint8_t *)console->bytes.data,
		.size = (uint32_t)console->bytes.size,
		.event = catalog_find(capture->catalog, "printk", "console"),
		.cpu = (uint16_t)cpu_at(capture, console->lane)->about.number
	};

	memcpy(record.comm, comm ? comm : (char[COMM_SIZE]){ UNKNOWN_COMM }, COMM_SIZE);
	return selection_has_cpu(selection, console->lane) &&
	       number_set_has(&selection->pids, (uint32_t)console->pid) &&
	       selection_has_comm(selection, record.comm) &&
	       record_filter_passes_fields(&shared->filter, &record, &shared->io.error);
}

bool lane_is_in_range(struct lane *lane, struct period times)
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

bool lane_selects_record(struct lane *lane, const struct id_rule *rule)
{
	const struct ftd_selection *selection = lane->shared->selection;
	struct ftd_record *head = &lane->head;
	uint64_t ordinal = lane_ordinal(lane);

	if (rule->needs_name && !lane->comm_is_settled)
		lane_name_task(lane);
	if (selection &&
	    (!record_filter_passes(&lane->shared->filter, rule, head, ordinal, &lane->memory) ||
	     !record_bitmap_allows(selection->chosen, head->lane, ordinal)))
		return false;
	if ((is_log_message(head) && repeats_console(lane)) ||
	    !lane_is_in_range(lane, (struct period){ head->time, head->time }))
		return false;
	head->follows_gap = ordinal != lane->next_ordinal;
	head->opens_group = selection && selection->group_starts &&
	                    record_bitmap_has(selection->group_starts, head->lane, ordinal);
	lane->next_ordinal = ordinal + 1;
	return true;
}
