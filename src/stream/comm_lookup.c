#include "stream/comm_lookup.h"

struct switch_fields find_switch_fields(const struct catalog *catalog)
{
	const struct ftd_event *event = catalog_find(catalog, "sched", "sched_switch");
	struct switch_fields fields = {
		.prev_pid = event_field(event, "prev_pid", FTD_FIELD_INTEGER),
		.prev_comm = event_field(event, "prev_comm", FTD_FIELD_STRING),
		.next_pid = event_field(event, "next_pid", FTD_FIELD_INTEGER),
		.next_comm = event_field(event, "next_comm", FTD_FIELD_STRING),
	};

	if (fields.prev_pid && fields.prev_comm && fields.next_pid && fields.next_comm)
		fields.event = event;
	return fields;
}

static bool read_switch(struct comm_lookup *lookup, const struct switch_fields *fields,
                        const struct entry *entry)
{
	const struct ftd_record record = { .data = lookup->batch.bytes + entry->offset,
		                           .size = entry->size };
	struct task_switch *found = &lookup->after;

	if (entry->size < COMMON_ID_SIZE ||
	    load16(record.data, lookup->capture->facts->machine.big_endian) != fields->event->id ||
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

static bool find_switch(struct comm_lookup *lookup, const struct switch_fields *fields,
                        uint64_t last_page)
{
	for (;;) {
		while (lookup->next_entry < lookup->batch.count) {
			if (read_switch(lookup, fields,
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
static bool catch_up(struct comm_lookup *lookup, uint64_t first_page)
{
	if (lookup->source &&
	    (!lookup->cpu->kind->jump || lookup->source->place.offset >= first_page))
		return true;
	if (!lookup->source &&
	    !(lookup->source = source_open(lookup->cpu, lookup->io, lookup->read_ahead)))
		return false;
	if (lookup->cpu->kind->jump)
		lookup->cpu->kind->jump(lookup->source, first_page);
	lookup->before.valid = lookup->after.valid = false;
	lookup->batch.count = 0;
	return true;
}

const char *comm_lookup_find(struct comm_lookup *lookup, const struct switch_fields *fields,
                             int32_t pid, uint64_t page, uint64_t position)
{
	uint64_t reach = (uint64_t)NAME_REACH * lookup->capture->facts->machine.page_size;
	uint64_t first_page = page - MIN(reach, page);

	/* Looking ahead in a pipe would hold up the lines. */
	if (!fields->event || lookup->capture->contents.is_live || !catch_up(lookup, first_page))
		return NULL;
	while (!lookup->after.valid || lookup->after.position < position) {
		if (lookup->after.valid)
			lookup->before = lookup->after;
		lookup->after.valid = find_switch(lookup, fields, page + reach);
		if (!lookup->after.valid)
			break;
	}
	if (lookup->after.valid && lookup->after.prev_pid == pid &&
	    lookup->after.page <= page + reach)
		return lookup->after.prev_comm;
	if (lookup->before.valid && lookup->before.next_pid == pid &&
	    lookup->before.page >= first_page)
		return lookup->before.next_comm;
	return NULL;
}
