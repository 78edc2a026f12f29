#include "stream/names.h"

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

static bool read_switch(struct scout *scout, const struct switch_fields *fields,
                        const struct entry *entry)
{
	const struct ftd_record record = { .data = scout->batch.bytes + entry->offset,
		                           .size = entry->size };
	struct task_switch *found = &scout->after;

	if (entry->size < COMMON_ID_SIZE ||
	    load16(record.data, scout->capture->facts->machine.big_endian) != fields->event->id ||
	    layout_check(event_layout(fields->event), record.data, record.size))
		return false;
	found->page = scout->batch.offset;
	found->position = found->page + (uint64_t)(entry - scout->batch.entries);
	found->prev_pid = (int32_t)record_integer(&record, fields->prev_pid);
	found->next_pid = (int32_t)record_integer(&record, fields->next_pid);
	record_copy_comm(&record, fields->prev_comm, found->prev_comm);
	record_copy_comm(&record, fields->next_comm, found->next_comm);
	return true;
}

static bool find_switch(struct scout *scout, const struct switch_fields *fields, uint64_t last_page)
{
	for (;;) {
		while (scout->next_entry < scout->batch.count) {
			if (read_switch(scout, fields, &scout->batch.entries[scout->next_entry++]))
				return true;
		}
		if (source_tell(scout->source).offset > last_page)
			return false;
		scout->next_entry = 0;
		if (!source_next(scout->source, &scout->batch)) {
			scout->batch.count = 0;
			return false;
		}
	}
}

/* A source that cannot jump is read straight on. */
static bool catch_up(struct scout *scout, uint64_t first_page)
{
	if (scout->source &&
	    (!scout->cpu->kind->jump || source_tell(scout->source).offset >= first_page))
		return true;
	if (!scout->source &&
	    !(scout->source = source_open(scout->cpu, scout->io, scout->read_ahead)))
		return false;
	if (scout->cpu->kind->jump)
		scout->cpu->kind->jump(scout->source, first_page);
	scout->before.valid = scout->after.valid = false;
	scout->batch.count = 0;
	return true;
}

const char *scout_name(struct scout *scout, const struct switch_fields *fields, int32_t pid,
                       uint64_t page, uint64_t position)
{
	uint64_t reach = (uint64_t)NAME_REACH * scout->capture->facts->machine.page_size;
	uint64_t first_page = page - MIN(reach, page);

	/* Looking ahead in a pipe would hold up the lines. */
	if (!fields->event || scout->capture->contents.is_live || !catch_up(scout, first_page))
		return NULL;
	while (!scout->after.valid || scout->after.position < position) {
		if (scout->after.valid)
			scout->before = scout->after;
		scout->after.valid = find_switch(scout, fields, page + reach);
		if (!scout->after.valid)
			break;
	}
	if (scout->after.valid && scout->after.prev_pid == pid && scout->after.page <= page + reach)
		return scout->after.prev_comm;
	if (scout->before.valid && scout->before.next_pid == pid &&
	    scout->before.page >= first_page)
		return scout->before.next_comm;
	return NULL;
}
