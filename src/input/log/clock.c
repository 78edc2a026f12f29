/*
 * Opens the log, and ties its clock to the trace's if no `clock` line does. printk() reads
 * local_clock(). So do the trace clocks `global` and `perf`, and `local` reads sched_clock(), which
 * is the same but on x86. On any clock, a record of printk:console has a message's time.
 */
#include "input/log/log.h"

#define READ_AHEAD (64U << 10)

void console_records_free(struct console_records *records)
{
	free(records->list.items);
	arena_free(&records->arena);
}

uint64_t log_key(struct view text)
{
	struct view plain = { text.data, 0 };

	while (plain.size < text.size && is_printable(text.data[plain.size]) &&
	       text.data[plain.size] != '\\')
		plain.size++;
	return view_hash(trim(plain));
}

int by_key_and_time(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return a[0] != b[0] ? COMPARE(a[0], b[0]) : COMPARE(a[1], b[1]);
}

/* False if memory runs out. */
static bool add_record(struct console_records *records, const struct ftd_field *field, size_t lane,
                       const struct entry *entry, const uint8_t *data)
{
	uint8_t *copy = arena_alloc(&records->arena, entry->size + READ_SLACK);
	struct console_prefix prefix;

	if (!copy)
		return false;
	struct value bytes = field_bytes(field, memcpy(copy, data, entry->size), entry->size, 0);
	struct view text = { (const char *)bytes.bytes, bytes.size };

	/* Before Linux 5.19, the event had the line as the console got it. */
	console_take_prefix(&text, &prefix);
	struct console_record record = {
		.key = log_key(text),
		.time = entry->time,
		.bytes = { (const char *)copy, entry->size },
		.pid = (int32_t)load32(copy + COMMON_PID_OFFSET,
		                       field->event->catalog->facts->machine.big_endian),
		.lane = lane,
	};

	return LIST_PUSH(&records->list, NULL, record);
}

bool read_console_records(const struct ftd_capture *capture, struct console_records *records,
                          struct ftd_error *error)
{
	if (capture->contents.is_live)
		return true;
	const struct ftd_event *event = catalog_find(capture->catalog, "printk", "console");
	const struct ftd_field *field = event_field(event, "msg", FTD_FIELD_STRING);
	bool big_endian = capture->facts->machine.big_endian;
	CLEANUP(raw_io_free) struct raw_io io = { 0 };
	struct batch batch;

	for (size_t lane = 0; field && lane < cpu_count(capture) && !io.error.code; lane++) {
		CLEANUP(source_close)
		struct source *source = source_open(cpu_at(capture, lane), &io, READ_AHEAD);

		while (source && source_next(source, &batch)) {
			for (uint32_t i = 0; i < batch.count && !batch.wild; i++) {
				const struct entry *entry = &batch.entries[i];
				const uint8_t *data = batch.bytes + entry->offset;

				if (UNLIKELY(load16(data, big_endian) == event->id) &&
				    !layout_check(event_layout(event), data, entry->size) &&
				    !add_record(records, field, lane, entry, data))
					return error_no_memory(error);
			}
		}
	}
	LIST_SORT(&records->list, by_key_and_time);
	return error_check(&io.error, error);
}

/* The last number of "sched_clock: Marking stable (a, b)->(c, d)" is __sched_clock_offset. */
static struct log_clock tie_by_boot_message(struct log_reader log)
{
	struct log_clock clock = { 0 };
	struct log_message message;
	uint64_t offset;

	while (log_next(&log, &message)) {
		struct view rest = message.text;

		if (message.facility || !take_prefix(&rest, "sched_clock: Marking "))
			continue;
		clock = (struct log_clock){ 0 };
		if (!take_prefix(&rest, "stable ") || !take_past(&rest, ">") ||
		    !take_past(&rest, " "))
			continue;
		int64_t sign = take_prefix(&rest, "-") ? 1 : -1;

		if (take_number(&rest, 10, &offset) && offset <= INT64_MAX && view_is(rest, ")"))
			clock = (struct log_clock){ true, sign * (int64_t)offset };
	}
	return clock;
}

static struct log_clock tie_by_clock(struct log_reader log, const struct facts *facts)
{
	const struct time_map *map = &facts->contents->time_map;
	const char *architecture = facts->architecture;

	if (map->multiplier || map->offset || map->to_real_time ||
	    facts->contents->has_relative_times)
		return (struct log_clock){ 0 };
	if (!equal(facts->clock, "local"))
		return (struct log_clock){
			equal(facts->clock, "global") || equal(facts->clock, "perf"), 0
		};
	/* Of the architectures that we know, only x86 has HAVE_UNSTABLE_SCHED_CLOCK. */
	if (*architecture && !equal(architecture, "x86_64") && !equal(architecture, "i686"))
		return (struct log_clock){ true, 0 };
	return tie_by_boot_message(log);
}

static int by_offset(const void *left, const void *right)
{
	const struct console_record *a = left, *b = right;

	return COMPARE(a->offset, b->offset);
}

/* Only a text that each side has once is a sure pair. The median outvotes a chance one. */
static struct log_clock tie_by_console(struct log_reader log, struct console_record *records,
                                       size_t count)
{
	struct log_message message;
	size_t pairs = 0;

	while (log_next(&log, &message)) {
		uint64_t key = log_key(message.text);
		size_t end = FIRST_ABOVE(records, count, key, key);

		if (!end || records[end - 1].key != key || (end > 1 && records[end - 2].key == key))
			continue;
		records[end - 1].messages++;
		records[end - 1].offset = (int64_t)(records[end - 1].time - message.time);
	}
	for (size_t i = 0; i < count; i++) {
		if (records[i].messages == 1)
			records[pairs++] = records[i];
	}
	if (!pairs)
		return (struct log_clock){ 0 };
	qsort(records, pairs, sizeof(*records), by_offset);
	return (struct log_clock){ true, records[(pairs - 1) / 2].offset };
}

bool log_open(struct log_reader *log, const struct ftd_capture *capture, struct ftd_error *error)
{
	struct facts *facts = capture->facts;
	CLEANUP(console_records_free) struct console_records records = { 0 };

	*log = (struct log_reader){ .rest = facts->contents->sides[SIDE_KMSG] };
	if (!facts->contents->log_is_named && !facts_late_side(facts, SIDE_KMSG, &log->rest, error))
		return false;
	log->clock = log_clock_read(log->rest, facts->clock);
	if (log->clock.is_tied || !log->rest.size || !facts->clock_is_ns ||
	    take_prefix(&log->rest, LOG_IS_UNTIED))
		return true;
	log->clock = tie_by_clock(*log, facts);
	if (log->clock.is_tied)
		return true;
	if (!read_console_records(capture, &records, error))
		return false;
	if (records.list.items)
		log->clock = tie_by_console(*log, records.list.items, records.list.count);
	return true;
}
