/* The log's messages as a source of records. */
#include "input/log/log.h"

/* As in the format: far from the kernel's, and from what damage leaves. */
#define LOG_EVENT_ID 65021
#define MAX_MESSAGE 8192 /* the most that /dev/kmsg gives */
/* From a message to its record. Old kernels wrote that only when a slow console got to it. */
#define MAX_CONSOLE_DELAY NS_PER_SECOND

enum {
	LEVEL = 3,
	CALLER_PID = 4,
	CALLER_CPU = 8,
	TEXT = 12
}; /* offsets, as in the format */

bool log_add_format(struct contents *contents, struct ftd_error *error)
{
	static const char format[] =
		"name: kmsg\nID: 65021\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
		"\tfield:u8 level;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int caller_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
		"\tfield:int caller_cpu;\toffset:8;\tsize:4;\tsigned:1;\n"
		"\tfield:char text[];\toffset:12;\tsize:0;\tsigned:0;\n\n"
		"print fmt: \"<%u> %s\", REC->level, REC->text\n";

	return contents_add_format(contents, (struct contents_format){ "log", view_of(format) },
	                           error);
}

/* Its origin is the one batch that it has. */
static bool next_batch(struct source *source, struct batch *batch)
{
	*batch = *(const struct batch *)source->cpu->origin;
	if (source->place.offset >= batch->size)
		return false;
	source->place.offset = batch->size;
	return true;
}

static const struct source_kind log_kind = { .size = sizeof(struct source), .next = next_batch };

static uint64_t distance(const struct placed_message *message, const struct console_record *record)
{
	if (message->key != record->key)
		return UINT64_MAX;
	return MAX(message->time, record->time) - MIN(message->time, record->time);
}

/* Each record stands for the nearest message with its text that no earlier one stands for. */
static void pair_with_console(struct log_lane *lane, bool is_tied)
{
	struct placed_message *next = lane->messages.items, *end = next + lane->messages.count;
	struct placed_message *later = next; /* the first that sorts after the record */

	qsort(next, lane->messages.count, sizeof(*next), by_key_and_time);
	FOR_EACH(const struct console_record, record, &lane->console.list) {
		while (next < end && next->key < record->key)
			next++;
		for (later = MAX(later, next); later < end && by_key_and_time(later, record) <= 0;
		     later++) {
			if (later->time > next->time)
				next = later;
		}
		if (later < end && distance(later, record) < distance(next, record))
			next = later;
		if (next < end &&
		    distance(next, record) < (is_tied ? MAX_CONSOLE_DELAY : UINT64_MAX))
			next++->shown_by = record;
	}
}

static int by_time_and_line(const void *left, const void *right)
{
	const struct placed_message *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time)
	                          : COMPARE(a->is.line.data, b->is.line.data);
}

/* Returns its size. Controls other than a tab stay escaped, so that a message is one line. */
static uint32_t put_record(uint8_t *record, const struct log_message *message, bool big_endian)
{
	uint32_t size = TEXT;

	store_uint(record, COMMON_ID_SIZE, big_endian, LOG_EVENT_ID);
	record[LEVEL] = message->level;
	store_uint(record + CALLER_PID, 4, big_endian, (uint32_t)message->pid);
	store_uint(record + CALLER_CPU, 4, big_endian, (uint32_t)message->cpu);
	for (struct view rest = message->text; rest.size && size < MAX_MESSAGE; size++) {
		struct view before = rest;

		record[size] = log_take_byte(&rest);
		if (record[size] < ' ' && record[size] != '\t') {
			record[size] = (uint8_t)before.data[0];
			rest = view_after(before, 1);
		}
	}
	return size + 1;
}

/* False if memory runs out. */
static bool make_records(struct log_lane *lane, struct arena *arena, size_t text_size,
                         bool big_endian)
{
	size_t count = lane->messages.count;
	uint8_t *bytes = arena_alloc(arena, text_size + count * (TEXT + 1) + READ_SLACK);
	struct entry *entries = arena_alloc(arena, count * sizeof(*entries));
	uint32_t used = 0;

	for (size_t i = 0; bytes && entries && i < count; used += entries[i++].size) {
		const struct log_message *message = &lane->messages.items[i].is;

		entries[i] = (struct entry){ message->time, used,
			                     put_record(bytes + used, message, big_endian) };
	}
	lane->batch = (struct batch){
		.size = used, .bytes = bytes, .entries = entries, .count = (uint32_t)count
	};
	return bytes && entries;
}

static bool read_messages(struct log_lane *lane, struct log_reader log, const struct facts *facts,
                          struct ftd_error *error)
{
	struct log_message message;
	struct view release;

	while (log_next(&log, &message)) {
		struct placed_message placed = { log_key(message.text), message.time, NULL,
			                         message };

		if (!LIST_PUSH(&lane->messages, error, placed))
			return false;
		if (facts->contents->log_is_named && !facts->chosen.version && *facts->release &&
		    take_prefix(&message.text, "Linux version ") &&
		    take_until(&message.text, ' ', &release) && !view_is(release, facts->release))
			contents_warn(
				facts->contents,
				"the log is of Linux %.*s, and the trace of %s; name the traced boot's log",
				(int)MIN(release.size, 64), release.data, facts->release);
	}
	if (lane->messages.count)
		return true;
	return error_set(error, FTD_ERR_INPUT,
	                 "%s holds no log of the kernel; name a saved dmesg with `.log`",
	                 facts->contents->path);
}

static void free_lane(void *object)
{
	struct log_lane *lane = object;

	free(lane->messages.items);
	console_records_free(&lane->console);
}

bool log_add_lane(struct ftd_capture *capture, struct ftd_error *error)
{
	struct contents *contents = &capture->contents;
	struct facts *facts = capture->facts;
	struct log_lane *lane = contents_new(contents, sizeof(*lane), free_lane, error);
	struct log_reader log;

	if (!facts->clock_is_ns)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: the %s clock does not count nanoseconds, so the log has no place among its records; record with another trace_clock",
			contents->path, facts->clock);
	if (!lane || !log_open(&log, capture, error) || !read_messages(lane, log, facts, error) ||
	    !read_console_records(capture, &lane->console, error))
		return false;
	pair_with_console(lane, log.clock.is_tied);
	LIST_SORT(&lane->messages, by_time_and_line);
	if (!make_records(lane, &contents->arena, log.rest.size, facts->machine.big_endian))
		return error_no_memory(error);
	if (!log.clock.is_tied)
		contents_warn(
			contents,
			"nothing ties the log's clock to the trace's, so its messages' places are rough; record printk:console too, or use the trace clock global");
	capture->log_cpu = (struct contents_cpu){
		.about = { .number = FTD_NO_CPU, .instance = "" },
		.pages = { .path = contents->path, .fd = -1, .size = lane->batch.size },
		.kind = &log_kind,
		.origin = &lane->batch,
	};
	capture->log = lane;
	return true;
}
