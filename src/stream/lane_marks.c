/*
 * What a lane gives between its records: losses, damage and silent gaps. A mark stands for all the
 * time in which records may be missing, so it passes any selection of time that touches that.
 */
#include "stream/lane.h"

/* Counters that were taken after draining also count reads, but then those records are all here. */
bool lane_was_read_before(const struct lane *lane)
{
	const struct contents_cpu *cpu = lane_cpu(lane);
	uint64_t slack = 4ULL * lane->shared->capture->facts->machine.page_size;

	return cpu->about.entries && number_after(cpu->stats, "read events:") &&
	       2 * number_after(cpu->stats, "bytes:") + slack >= cpu->pages.size;
}

/* Makes `mark` the head. True if it is selected. */
static bool set_mark(struct lane *lane, struct ftd_record mark, struct period missing)
{
	mark.cpu = lane->head.cpu;
	mark.lane = lane->head.lane;
	lane->head = mark;
	lane->key = MAX(lane->key, MIN(mark.time, MAX_KEY));
	lane->comm_is_settled = false;
	if (is_silent_gap(&mark))
		return lane->shared->shows_gaps;
	if (lane_is_in_range(lane, missing))
		return true;
	/* Nobody knows what times a file held that cannot be read. */
	return mark.kind == FTD_RECORD_DAMAGE && mark.damage == FTD_DAMAGE_UNREADABLE &&
	       !is_before(lane_moment(lane), lane->target);
}

static bool mark_loss(struct lane *lane, enum ftd_loss loss, uint64_t count, uint64_t time,
                      struct period missing)
{
	struct ftd_record mark = {
		.time = time, .lost = count, .kind = FTD_RECORD_LOSS, .loss = (uint8_t)loss
	};

	return set_mark(lane, mark, missing);
}

static bool mark_damage(struct lane *lane, struct flaw flaw, uint64_t time, struct period missing)
{
	struct ftd_record mark = { .time = time,
		                   .damaged = { flaw.offset, flaw.size },
		                   .kind = FTD_RECORD_DAMAGE,
		                   .damage = (uint8_t)flaw.damage };

	return set_mark(lane, mark, missing);
}

bool lane_mark_record(struct lane *lane, const struct entry *entry, enum ftd_damage damage)
{
	const struct batch *batch = &lane->batch;
	struct flaw flaw = { damage, batch->offset + entry->offset, entry->size };
	uint64_t time = batch->wild ? batch->time : entry->time;
	bool is_selected = mark_damage(lane, flaw, time, (struct period){ time, time });

	lane->head.data = batch->bytes + entry->offset;
	lane->head.size = entry->size;
	return is_selected;
}

static bool mark_gap(struct lane *lane)
{
	return mark_damage(lane, (struct flaw){ .damage = DAMAGE_GAP }, lane->key, ALL_TIME);
}

static bool has_gap_by(const struct lane *lane, uint64_t offset)
{
	const struct contents_cpu *cpu = lane_cpu(lane);

	return lane->next_gap < cpu->gap_count && cpu->gaps[lane->next_gap] <= offset;
}

/* Steps over the CPU's listed gaps up to that offset. True if there were any. */
static bool pass_gaps(struct lane *lane, uint64_t offset)
{
	size_t first = lane->next_gap;

	while (has_gap_by(lane, offset))
		lane->next_gap++;
	return lane->next_gap != first;
}

static bool mark_gap_before_batch(struct lane *lane)
{
	bool is_listed = pass_gaps(lane, lane->source ? lane->batch.offset : UINT64_MAX);

	return (is_listed || (lane->batch.count && lane->before.entries >= lane->first_drop)) &&
	       mark_gap(lane);
}

/* Hands the lane the batch's records up to the next gap, or makes that gap the head. */
static bool offer_records(struct lane *lane)
{
	const struct batch *batch = &lane->batch;

	if (!batch->count || lane->entry == batch->entries + batch->count)
		return false;
	lane->phase = PHASE_RECORDS;
	if (pass_gaps(lane, batch->offset + lane->entry->offset))
		return mark_gap(lane);
	lane->entries_end = batch->entries + batch->count;
	if (has_gap_by(lane, batch->offset + lane->entries_end[-1].offset)) {
		lane->entries_end = lane->entry;
		while (!has_gap_by(lane, batch->offset + lane->entries_end->offset))
			lane->entries_end++;
	}
	lane->latest_key = MIN(batch->wild ? batch->time : MAX_KEY, MAX_KEY);
	lane->comm_is_settled &= !batch->comms && batch->wild == lane->head.wild;
	return false;
}

/*
 * A flaw has the time of the record before it, and only the next record shows how long it lasted.
 * So if it began before the selection's period, it is tried again here.
 */
static bool mark_earlier_flaw(struct lane *lane, uint64_t next_time)
{
	const struct ftd_selection *selection = lane->shared->selection;
	const struct cpu_position *before = &lane->before;

	if (!selection || !before->flaw.damage || before->flaw_time >= selection->times.first ||
	    before->flaw.damage == FTD_DAMAGE_UNREADABLE)
		return false;
	if (lane->source && (!batch_has_times(&lane->batch) || next_time <= selection->times.first))
		return false;
	return mark_damage(lane, before->flaw, before->flaw_time, ALL_TIME);
}

/* From just after the record at `previous` (0 for none) until `time`. */
static struct period missing_between(uint64_t previous, uint64_t time)
{
	return (struct period){ previous ? MIN(previous + 1, time) : 0, time };
}

/*
 * The kernel marks the first page of a wrapped buffer only when it hands that page to a reader. An
 * export says for itself where the mark was.
 */
static bool mark_overwritten(struct lane *lane, uint64_t first)
{
	const struct contents_cpu *cpu = lane_cpu(lane);

	if (LIKELY(lane->position.batches != (cpu->overwritten_at ? 0 : 1)) || !cpu->about.overrun)
		return false;
	bool is_unmarked = lane->batch.count && !lane->batch.has_loss &&
	                   !lane->shared->capture->contents.sides[SIDE_CAPTURE_FORMAT].data &&
	                   !number_after(cpu->stats, "read events:");
	uint64_t time = cpu->overwritten_at ? cpu->overwritten_at : first;

	return (cpu->overwritten_at || is_unmarked) &&
	       mark_loss(lane, FTD_LOSS_OVERWRITTEN, cpu->about.overrun, time,
	                 missing_between(0, time));
}

/* Unless a cut gives its `time`, it follows the CPU's last record, or stands at the start. */
static bool mark_at_end(struct lane *lane, enum ftd_loss loss, uint64_t count, uint64_t time)
{
	if (!count)
		return false;
	time = time ? time : lane->position.time;
	if (!time && !find_origin(lane->shared->capture, &time, &lane->shared->io.error))
		return false;
	return mark_loss(lane, loss, count, time, (struct period){ time, UINT64_MAX });
}

/* Damage already says that records are missing, and how many is then anyone's guess. */
static uint64_t count_unsaved(const struct lane *lane)
{
	uint64_t counted = lane->position.damaged ? 0 : lane_cpu(lane)->about.entries;
	uint64_t unsaved = counted - MIN(lane->position.entries, counted);

	lane->shared->capture->index->cpus[lane->head.lane].unsaved = unsaved;
	return unsaved;
}

static void next_batch(struct lane *lane)
{
	lane_read_batch(lane);
	lane->before = lane->position;
	if (lane->batch.pending) {
		lane->phase = PHASE_BATCH;
		lane->parked_key = lane->key;
		if (lane->shared->merged) {
			lane->state = LANE_WAITING;
			lane->key = MAX(lane->key, MIN(lane->batch.time, MAX_KEY));
		}
	} else if (lane->source) {
		cpu_position_step(&lane->position, &lane->batch);
	}
}

static void enter_epoch(struct lane *lane)
{
	if (lane->position.epoch != lane->before.epoch) {
		lane->epoch = index_epoch(lane->shared->capture->index, lane->head.lane,
		                          lane->position.epoch);
		lane->key = lane->before.time = 0;
	}
	if (lane->shared->merged && lane->epoch > lane->shared->epoch) {
		lane->state = LANE_PARKED;
		lane->parked_key = lane->key;
		lane->key = KEY_PARKED;
	}
	if (!lane->source)
		lane->phase = lane->shared->io.error.code ? PHASE_END : PHASE_DROPPED;
}

/* Does the next phase. True if that set the head. */
static bool step(struct lane *lane)
{
	const struct batch *batch = &lane->batch;
	uint64_t first = batch_has_times(batch) ? batch->entries[0].time : batch->time;
	uint64_t last = batch_has_times(batch) ? lane->position.time : batch->time;

	switch (lane->phase++) {
	case PHASE_BATCH:
		next_batch(lane);
		return false;
	case PHASE_GAP:
		return mark_gap_before_batch(lane);
	case PHASE_EARLIER_FLAW:
		return mark_earlier_flaw(lane, first);
	case PHASE_EPOCH:
		enter_epoch(lane);
		return false;
	case PHASE_OVERWRITTEN:
		return mark_overwritten(lane, first);
	case PHASE_WILD:
		return batch->wild && mark_damage(lane, wild_flaw(batch), first,
		                                  missing_between(lane->before.time, first));
	case PHASE_LOSS:
		return batch->has_loss && mark_loss(lane, FTD_LOSS_MARKED, batch->lost, first,
		                                    missing_between(lane->before.time, first));
	case PHASE_RECORDS:
		return offer_records(lane);
	case PHASE_FLAW:
		lane->phase = PHASE_BATCH;
		return batch->flaw.damage &&
		       mark_damage(lane, batch->flaw, last,
		                   missing_between(lane->position.time, last));
	case PHASE_DROPPED:
		return mark_at_end(lane, FTD_LOSS_DROPPED, lane_cpu(lane)->about.dropped,
		                   lane_cpu(lane)->dropped_at);
	case PHASE_UNSAVED:
		return mark_at_end(lane, FTD_LOSS_UNSAVED, count_unsaved(lane), 0);
	default:
		lane->phase = PHASE_END;
		lane->state = LANE_DONE;
		lane->key = KEY_DONE;
		return false;
	}
}

bool lane_search(struct lane *lane)
{
	if (lane->state == LANE_PARKED || lane->state == LANE_WAITING)
		lane->key = lane->parked_key;
	for (lane->state = LANE_READY; lane->state == LANE_READY;) {
		if (lane->entry != lane->entries_end ? lane_take_entry(lane) : step(lane))
			return true;
	}
	lane->head.event = NULL;
	return false;
}
