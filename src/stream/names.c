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
	const struct ftd_record record = { .data = scout->stretch.bytes + entry->offset,
		                           .size = entry->size };
	struct task_switch *found = &scout->after;

	if (entry->size < COMMON_SIZE ||
	    load16(record.data, scout->scanner.ring->machine->big_endian) != fields->event->id ||
	    layout_check(event_layout(fields->event), record.data, record.size))
		return false;
	found->page = scout->stretch.offset;
	found->position = found->page + entry->offset;
	found->prev_pid = (int32_t)record_integer(&record, fields->prev_pid);
	found->next_pid = (int32_t)record_integer(&record, fields->next_pid);
	set_comm(found->prev_comm, value_string(record_bytes(&record, fields->prev_comm)));
	set_comm(found->next_comm, value_string(record_bytes(&record, fields->next_comm)));
	return true;
}

static bool find_switch(struct scout *scout, const struct switch_fields *fields, uint64_t last_page)
{
	for (;;) {
		while (scout->next_entry < scout->stretch.page.count) {
			if (read_switch(scout, fields,
			                &scout->stretch.entries[scout->next_entry++]))
				return true;
		}
		if (scout->scanner.position > last_page)
			return false;
		scout->next_entry = 0;
		if (!scanner_next(&scout->scanner, &scout->stretch)) {
			scout->stretch.page.count = 0;
			return false;
		}
	}
}

const char *scout_name(struct scout *scout, const struct switch_fields *fields, int32_t pid,
                       uint64_t page, uint64_t position)
{
	uint64_t reach = (uint64_t)NAME_REACH * scout->scanner.ring->machine->page_size;
	uint64_t first_page = page - MIN(reach, page);

	if (!fields->event)
		return NULL;
	if (!scout->started || scout->scanner.position < first_page) {
		scanner_jump(&scout->scanner, first_page);
		scout->started = true;
		scout->before.valid = scout->after.valid = false;
		scout->stretch.page.count = 0;
	}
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
