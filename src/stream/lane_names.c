/*
 * Names a record's task. One that saved_cmdlines has forgotten is named from the sched_switch that
 * ends or began its run on that CPU. A lookup reads the CPU's batches on its own, within NAME_REACH
 * pages of the record, so a name never depends on what is selected or on where reading began.
 */
#include "stream/lane.h"

#define NAME_REACH 64

void lanes_find_switch_fields(struct lanes *lanes)
{
	const struct ftd_event *event =
		catalog_find(lanes->capture->catalog, "sched", "sched_switch");
	struct switch_fields *fields = &lanes->switch_fields;

	fields->prev_pid = event_field(event, "prev_pid", FTD_FIELD_INTEGER);
	fields->prev_comm = event_field(event, "prev_comm", FTD_FIELD_STRING);
	fields->next_pid = event_field(event, "next_pid", FTD_FIELD_INTEGER);
	fields->next_comm = event_field(event, "next_comm", FTD_FIELD_STRING);
	if (fields->prev_pid && fields->prev_comm && fields->next_pid && fields->next_comm)
		fields->event = event;
}

static bool read_switch(struct comm_lookup *lookup, const struct lanes *lanes,
                        const struct entry *entry)
{
	const struct switch_fields *fields = &lanes->switch_fields;
	const struct ftd_record record = { .data = lookup->batch.bytes + entry->offset,
		                           .size = entry->size };
	struct task_switch *found = &lookup->after;

	if (entry->size < COMMON_ID_SIZE ||
	    load16(record.data, lanes->big_endian) != fields->event->id ||
	    layout_check(event_layout(fields->event), record.data, record.size))
		return false;
	found->page = lookup->batch.offset;
	found->position = found->page + (uint64_t)(entry - lookup->batch.entries);
	found->prev_pid = (int32_t)record_integer(&record, fields->prev_pid);
	found->next_pid = (int32_t)record_integer(&record, fields->next_pid);
	record_copy_comm(&record, fields->prev_comm, found->prev_comm);
	record_copy_comm(&record, fields->next_comm, found->next_comm);
	return true;
}

static bool find_switch(struct comm_lookup *lookup, const struct lanes *lanes, uint64_t last_page)
{
	for (;;) {
		while (lookup->next_entry < lookup->batch.count) {
			if (read_switch(lookup, lanes,
			                &lookup->batch.entries[lookup->next_entry++]))
				return true;
		}
		if (lookup->source->place.offset > last_page)
			return false;
		lookup->next_entry = 0;
		if (!source_next(lookup->source, &lookup->batch)) {
			lookup->batch.count = 0;
			return false;
		}
	}
}

/* A source that cannot jump is read straight on. */
static bool catch_up(struct lane *lane, uint64_t first_page)
{
	struct comm_lookup *lookup = &lane->lookup;
	const struct source_kind *kind = lane_cpu(lane)->kind;

	if (lookup->source && (!kind->jump || lookup->source->place.offset >= first_page))
		return true;
	if (!lookup->source && !(lookup->source = lane_open_source(lane)))
		return false;
	if (kind->jump)
		kind->jump(lookup->source, first_page);
	lookup->before.valid = lookup->after.valid = false;
	lookup->batch.count = 0;
	return true;
}

/* NULL if no switch names the head's task. */
OUT_OF_LINE static const char *name_from_switch(struct lane *lane)
{
	const struct lanes *lanes = lane->shared;
	struct comm_lookup *lookup = &lane->lookup;
	uint64_t reach = (uint64_t)NAME_REACH * lanes->capture->facts->machine.page_size;
	uint64_t page = lane->batch.offset, first_page = page - MIN(reach, page);
	uint64_t position = page + (uint64_t)(lane->entry - 1 - lane->batch.entries);

	/* Looking ahead in a pipe would hold up the lines. */
	if (!lanes->switch_fields.event || lanes->capture->contents.is_live ||
	    !catch_up(lane, first_page))
		return NULL;
	while (!lookup->after.valid || lookup->after.position < position) {
		if (lookup->after.valid)
			lookup->before = lookup->after;
		lookup->after.valid = find_switch(lookup, lanes, page + reach);
		if (!lookup->after.valid)
			break;
	}
	if (lookup->after.valid && lookup->after.prev_pid == lane->head.pid &&
	    lookup->after.page <= page + reach)
		return lookup->after.prev_comm;
	if (lookup->before.valid && lookup->before.next_pid == lane->head.pid &&
	    lookup->before.page >= first_page)
		return lookup->before.next_comm;
	return NULL;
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
		name = name_from_switch(lane);
	memcpy(head->comm, name ? name : unknown, COMM_SIZE);
}
