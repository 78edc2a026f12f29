/* A lane's records: each is checked against its format, put to the selection, and named. */
#include "input/log/log.h"
#include "stream/lane_parts.h"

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
	if (!contents_check_memory(&lanes->capture->contents, error))
		return false;
	if (lanes->io.error.code)
		return error_copy(error, &lanes->io.error);
	return true;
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

static bool is_selected(struct lane *lane, const struct id_rule *rule)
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

HOT_INLINE bool take_entry(struct lane *lane, struct lanes *shared, const struct entry *entry)
{
	const uint8_t *data = lane->batch.bytes + entry->offset;
	struct id_rule *rule =
		record_filter_rule(&shared->filter, load16(data, shared->big_endian));
	struct ftd_record *head = &lane->head;

	if (UNLIKELY(entry->size - rule->min_size >= rule->size_range)) {
		enum ftd_damage damage = record_filter_check(&shared->filter, rule, data,
		                                             entry->size, &shared->io.error);

		if (damage)
			return lane_mark_record(lane, entry, damage);
	}
	lane->key = MAX(lane->key, MIN(entry->time, lane->latest_key));
	if (!rule->selected && LIKELY(!rule->is_stack)) {
		*owner_verdict(&lane->memory, data) = REJECTED;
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
	if (lane->tests_records && !is_selected(lane, rule))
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
		} else if (lane_step_between_records(lane)) {
			return true;
		} else if (lane->state != LANE_READY) {
			return false;
		}
	}
}
