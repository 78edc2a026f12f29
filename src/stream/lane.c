#include "stream/lane.h"

#include "base/lines.h"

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
	return sieve_init(&lanes->sieve, capture, selection);
}

void lanes_free(struct lanes *lanes)
{
	raw_io_free(&lanes->io);
	sieve_free(&lanes->sieve);
}

bool lanes_check(const struct lanes *lanes, struct ftd_error *error)
{
	return contents_check_memory(&lanes->capture->contents, error) &&
	       (!lanes->io.error.code || error_copy(error, &lanes->io.error));
}

void lane_init(struct lane *lane, struct lanes *shared, size_t index, size_t company)
{
	const struct contents_cpu *cpu = cpu_at(shared->capture, index);

	*lane = (struct lane){
		.shared = shared,
		.head = { .cpu = (uint16_t)cpu->about.number, .lane = (uint16_t)index },
		.phase = PHASE_END,
		.scout = { .capture = shared->capture,
		           .cpu = cpu,
		           .io = &shared->io,
		           .read_ahead =
		                   MIN(READ_AHEAD, READ_AHEAD_IN_ALL / company) & ~(size_t)4095 },
	};
}

void lane_free(struct lane *lane)
{
	source_close(&lane->source);
	source_close(&lane->scout.source);
}

static const struct contents_cpu *cpu_of(const struct lane *lane)
{
	return cpu_at(lane->shared->capture, lane->head.lane);
}

void lane_seek(struct lane *lane, struct moment target)
{
	struct lanes *shared = lane->shared;
	const struct ftd_selection *selection = shared->selection;
	const struct index *index = shared->capture->index;
	size_t cpu = lane->head.lane;
	bool has_target = target.run || target.key;

	lane_free(lane);
	*lane = (struct lane){ .shared = shared,
		               .head = { .cpu = lane->head.cpu, .lane = lane->head.lane },
		               .phase = PHASE_END,
		               .scout = lane->scout };
	if (shared->io.error.code || !selection_has_cpu(selection, cpu) ||
	    (has_target && !index_build(shared->capture, &shared->io.error)) ||
	    !(lane->source = source_open(cpu_of(lane), &shared->io, lane->scout.read_ahead)))
		return;
	lane->phase = PHASE_RUN; /* of an empty batch, which stands for the start */
	lane->run = index_run(index, cpu, 0);
	lane->target = target;
	lane->picky = selection || has_target;
	lane->skip = selection ? selection->cpus[cpu].skip : 0;
	if (cpu_of(lane)->pages.size && (has_target || (selection && selection->uses_index)))
		lane->segment = index->cpus[cpu].segments.items;
}

/* Counters that were taken after draining also count reads, but then those records are all here. */
bool lane_was_read_before(const struct lane *lane)
{
	const struct contents_cpu *cpu = cpu_of(lane);
	uint64_t slack = 4ULL * lane->shared->capture->facts->machine.page_size;

	return cpu->about.entries && number_after(cpu->stats, "read events:") &&
	       2 * number_after(cpu->stats, "bytes:") + slack >= cpu->pages.size;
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
		name = scout_name(&lane->scout, &lane->shared->switch_fields, head->pid,
		                  batch->offset,
		                  batch->offset + (uint64_t)(lane->entry - 1 - batch->entries));
	memcpy(head->comm, name ? name : unknown, COMM_SIZE);
}

/* The last hurdles: the period, the records before the last N, and those before a seek's target. */
HOT_INLINE bool is_due(struct lane *lane)
{
	const struct ftd_selection *selection = lane->shared->selection;
	struct moment moment = lane_moment(lane);

	if (!selection)
		return !is_before(moment, lane->target);
	if (!period_has(selection->times, lane->head.time) || !is_before(moment, selection->limit))
		return false;
	bool is_early = is_before(moment, selection->least);

	if (LIKELY(!is_early && !lane->skip))
		return !is_before(moment, lane->target);
	lane->skip -= !is_early;
	/* Its stack trace is left out with it. */
	if (lane->head.kind == FTD_RECORD_EVENT)
		*owner_verdict(&lane->memory, lane->head.data) = FAILED;
	return false;
}

/* Makes the head a loss or a place of damage. These pass every selection but that of time. */
static bool mark(struct lane *lane, struct ftd_record mark)
{
	mark.cpu = lane->head.cpu;
	mark.lane = lane->head.lane;
	lane->head = mark;
	lane->key = MAX(lane->key, MIN(mark.time, MAX_KEY));
	lane->comm_is_settled = false;
	/* Nobody knows what times a file held that cannot be read. */
	return is_due(lane) ||
	       (mark.kind == FTD_RECORD_DAMAGE && mark.damage == FTD_DAMAGE_UNREADABLE &&
	        !is_before(lane_moment(lane), lane->target));
}

static bool mark_loss(struct lane *lane, enum ftd_loss loss, uint64_t time, uint64_t count)
{
	return mark(lane, (struct ftd_record){ .time = time,
	                                       .detail = count,
	                                       .kind = FTD_RECORD_LOSS,
	                                       .loss = (uint8_t)loss });
}

static bool mark_damage(struct lane *lane, struct flaw flaw, uint64_t time)
{
	return mark(lane, (struct ftd_record){ .time = time,
	                                       .damaged = { flaw.offset, flaw.size },
	                                       .kind = FTD_RECORD_DAMAGE,
	                                       .damage = (uint8_t)flaw.damage });
}

OUT_OF_LINE static bool mark_record(struct lane *lane, const struct entry *entry,
                                    enum ftd_damage damage)
{
	const struct batch *batch = &lane->batch;
	bool due = mark_damage(lane,
	                       (struct flaw){ damage, batch->offset + entry->offset, entry->size },
	                       batch->wild ? batch->time : entry->time);

	lane->head.data = batch->bytes + entry->offset;
	lane->head.size = entry->size;
	return due;
}

/* Unless a cut gives its `time`, it follows the CPU's last record, or stands at the start. */
static bool mark_at_end(struct lane *lane, enum ftd_loss loss, uint64_t count, uint64_t time)
{
	time = time ? time : lane->course.time;
	return count &&
	       (time || find_origin(lane->shared->capture, &time, &lane->shared->io.error)) &&
	       mark_loss(lane, loss, time, count);
}

/* Damage already says that records are missing, and how many is then anyone's guess. */
static uint64_t count_unsaved(const struct lane *lane)
{
	uint64_t counted = lane->course.damaged ? 0 : cpu_of(lane)->about.entries;
	uint64_t unsaved = counted - MIN(lane->course.entries, counted);

	lane->shared->capture->index->cpus[lane->head.lane].unsaved = unsaved;
	return unsaved;
}

/*
 * The kernel marks the first page of a wrapped buffer only when it hands that page to a reader. An
 * export says for itself where the mark was.
 */
static bool mark_overwritten(struct lane *lane, uint64_t first)
{
	const struct contents_cpu *cpu = cpu_of(lane);

	if (LIKELY(lane->course.batches != !cpu->overwritten_at) || !cpu->about.overrun)
		return false;
	bool is_unmarked = lane->batch.count && !lane->batch.has_loss &&
	                   !lane->shared->capture->contents.sides[SIDE_CAPTURE_FORMAT].data &&
	                   !number_after(cpu->stats, "read events:");

	return (cpu->overwritten_at || is_unmarked) &&
	       mark_loss(lane, FTD_LOSS_OVERWRITTEN,
	                 cpu->overwritten_at ? cpu->overwritten_at : first, cpu->about.overrun);
}

static bool may_hold_due(const struct lane *lane, const struct segment *segment)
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
	while (chosen < end && !may_hold_due(lane, chosen))
		chosen++;
	/* A stack trace at its start goes with a record in the segment before. */
	if (chosen > lane->segment && chosen < end && selection &&
	    (selection->events || selection->where))
		chosen--;
	if (chosen > lane->segment) {
		source_resume(lane->source, &chosen->bookmark);
		lane->course = chosen->course;
		lane->key = chosen->key;
		lane->run = index_run(index, lane->head.lane, lane->course.run);
		lane->memory = (struct sieve_memory){ 0 };
	}
	lane->segment = chosen + 1;
	return chosen < end;
}

static void read_batch(struct lane *lane)
{
	struct batch *batch = &lane->batch;
	bool at_segment = lane->segment && lane->segment->course.batches == lane->course.batches;

	if ((at_segment && !choose_segment(lane)) || !source_next(lane->source, batch)) {
		*batch = (struct batch){ .offset = cpu_of(lane)->pages.size };
		lane_free(lane);
	} else if (batch->pending) {
		lane->phase = PHASE_BATCH;
		lane->state = lane->shared->merged ? LANE_WAITING : LANE_READY;
		lane->parked_key = lane->key;
		lane->key = lane->shared->merged ? MAX(lane->key, MIN(batch->time, MAX_KEY))
		                                 : lane->key;
	} else if (course_step(&lane->course, batch)) {
		lane->run =
			index_run(lane->shared->capture->index, lane->head.lane, lane->course.run);
		lane->key = 0;
	}
}

static void enter_run(struct lane *lane)
{
	if (lane->shared->merged && lane->run > lane->shared->run) {
		lane->state = LANE_PARKED;
		lane->parked_key = lane->key;
		lane->key = KEY_PARKED;
	}
	if (!lane->source)
		lane->phase = lane->shared->io.error.code ? PHASE_END : PHASE_DROPPED;
}

/* Does one of the things that lie between two batches' records. True if that set the head. */
static bool step(struct lane *lane)
{
	const struct batch *batch = &lane->batch;
	uint64_t first = batch_has_times(batch) ? batch->entries[0].time : batch->time;

	switch (lane->phase++) {
	case PHASE_BATCH:
		read_batch(lane);
		return false;
	case PHASE_RUN:
		enter_run(lane);
		return false;
	case PHASE_OVERWRITTEN:
		return mark_overwritten(lane, first);
	case PHASE_WILD:
		return batch->wild && mark_damage(lane,
		                                  (struct flaw){ FTD_DAMAGE_WILD_TIME,
		                                                 batch->offset, batch->size },
		                                  first);
	case PHASE_LOSS:
		return batch->has_loss && mark_loss(lane, FTD_LOSS_MARKED, first, batch->lost);
	case PHASE_RECORDS:
		lane->entry = batch->entries;
		lane->entries_end = batch->count ? batch->entries + batch->count : lane->entry;
		lane->latest_key = MIN(batch->wild ? batch->time : MAX_KEY, MAX_KEY);
		lane->comm_is_settled &= !batch->comms;
		return false;
	case PHASE_FLAW:
		lane->phase = PHASE_BATCH;
		return batch->flaw.damage &&
		       mark_damage(lane, batch->flaw,
		                   batch_has_times(batch) ? lane->course.time : first);
	case PHASE_DROPPED:
		return mark_at_end(lane, FTD_LOSS_DROPPED, cpu_of(lane)->about.dropped,
		                   cpu_of(lane)->dropped_at);
	case PHASE_UNSAVED:
		return mark_at_end(lane, FTD_LOSS_UNSAVED, count_unsaved(lane), 0);
	default:
		lane->phase = PHASE_END;
		lane->state = LANE_DONE;
		lane->key = KEY_DONE;
		return false;
	}
}

/* Steps until the head is set, the lane stops, or there are entries again. */
OUT_OF_LINE static bool step_between_records(struct lane *lane)
{
	if (lane->state == LANE_PARKED || lane->state == LANE_WAITING)
		lane->key = lane->parked_key;
	lane->state = LANE_READY;
	while (lane->state == LANE_READY && lane->entry == lane->entries_end) {
		if (step(lane))
			return true;
	}
	if (lane->state != LANE_READY)
		lane->head.event = NULL;
	return false;
}

static bool is_selected(struct lane *lane, const struct id_rule *rule)
{
	const struct ftd_selection *selection = lane->shared->selection;
	struct ftd_record *head = &lane->head;
	uint64_t ordinal = lane_ordinal(lane);

	if (rule->needs_name && !lane->comm_is_settled)
		lane_name_task(lane);
	if (selection && (!sieve_passes(&lane->shared->sieve, rule, head, &lane->memory) ||
	                  (selection->picks && !picks_have(selection->picks, head->lane, ordinal))))
		return false;
	if (!is_due(lane))
		return false;
	head->follows_gap = ordinal != lane->next_ordinal;
	head->opens_group = selection && selection->group_starts &&
	                    picks_have(selection->group_starts, head->lane, ordinal);
	lane->next_ordinal = ordinal + 1;
	return true;
}

HOT_INLINE bool take_entry(struct lane *lane, struct lanes *shared, const struct entry *entry)
{
	const uint8_t *data = lane->batch.bytes + entry->offset;
	struct id_rule *rule = sieve_rule(&shared->sieve, load16(data, shared->big_endian));
	struct ftd_record *head = &lane->head;

	if (UNLIKELY(entry->size - rule->min_size >= rule->size_range)) {
		enum ftd_damage damage =
			sieve_check(&shared->sieve, rule, data, entry->size, &shared->io.error);

		if (damage)
			return mark_record(lane, entry, damage);
	}
	lane->key = MAX(lane->key, MIN(entry->time, lane->latest_key));
	if (!rule->selected && LIKELY(!rule->is_stack)) {
		*owner_verdict(&lane->memory, data) = FAILED;
		return false;
	}
	int32_t pid = LIKELY(rule->has_pid)
	                      ? (int32_t)load32(data + COMMON_PID_OFFSET, shared->big_endian)
	                      : 0;

	lane->comm_is_settled &= pid == head->pid && rule->has_pid;
	head->time = entry->time;
	head->data = data;
	head->event = rule->event;
	head->size = entry->size;
	head->pid = pid;
	head->kind = FTD_RECORD_EVENT;
	head->damage = FTD_DAMAGE_NONE;
	head->wild = lane->batch.wild;
	if (lane->picky && !is_selected(lane, rule))
		return false;
	if (!lane->comm_is_settled && !shared->unnamed)
		lane_name_task(lane);
	return true;
}

bool lane_advance(struct lane *lane)
{
	struct lanes *shared = lane->shared;

	for (;;) {
		if (LIKELY(lane->entry != lane->entries_end)) {
			if (LIKELY(take_entry(lane, shared, lane->entry++)))
				return true;
		} else if (step_between_records(lane)) {
			return true;
		} else if (lane->state != LANE_READY) {
			return false;
		}
	}
}
