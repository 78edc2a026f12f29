/* Finds the records of printk:console, which may be anywhere. */
#include "input/log/log.h"

#include "kernel/console.h"

#define READ_AHEAD (64U << 10)

/* False if memory runs out. */
static bool add_record(struct console_records *records, const struct ftd_field *field,
                       struct console_record record)
{
	uint8_t *copy = arena_alloc(&records->arena, record.bytes.size + READ_SLACK);
	struct console_prefix prefix;

	if (!copy)
		return false;
	record.bytes.data = memcpy(copy, record.bytes.data, record.bytes.size);
	struct value bytes = field_bytes(field, copy, (uint32_t)record.bytes.size, 0);
	struct view text = { (const char *)bytes.bytes, bytes.size };

	/* Before Linux 5.19, the event had the line as the console got it. */
	console_take_prefix(&text, &prefix);
	record.key = log_key(text);
	return LIST_PUSH(&records->list, NULL, record);
}

static bool read_cpu(const struct ftd_capture *capture, size_t lane, const struct ftd_field *field,
                     struct console_records *records, struct raw_io *io)
{
	CLEANUP(source_close)
	struct source *source = source_open(cpu_at(capture, lane), io, READ_AHEAD);
	bool big_endian = capture->facts->machine.big_endian;
	const struct ftd_event *event = field->event;
	struct batch batch;

	while (source && source_next(source, &batch)) {
		for (uint32_t i = 0; i < batch.count && !batch.wild; i++) {
			const struct entry *entry = &batch.entries[i];
			const uint8_t *data = batch.bytes + entry->offset;

			if (LIKELY(load16(data, big_endian) != event->id) ||
			    layout_check(event_layout(event), data, entry->size))
				continue;
			struct console_record record = {
				.time = entry->time,
				.bytes = { (const char *)data, entry->size },
				.pid = (int32_t)load32(data + COMMON_PID_OFFSET, big_endian),
				.lane = lane,
			};

			if (!add_record(records, field, record))
				return error_no_memory(&io->error);
		}
	}
	return !io->error.code;
}

bool read_console_records(const void *context, struct console_records *records,
                          struct ftd_error *error)
{
	const struct ftd_capture *capture = context;
	const struct ftd_field *field = event_field(
		catalog_find(capture->catalog, "printk", "console"), "msg", FTD_FIELD_STRING);
	CLEANUP(raw_io_free) struct raw_io io = { 0 };

	for (size_t i = 0; field && !capture->contents.is_live && i < cpu_count(capture); i++) {
		if (!read_cpu(capture, i, field, records, &io))
			return error_copy(error, &io.error);
	}
	LIST_SORT(&records->list, by_key_and_time);
	return true;
}
