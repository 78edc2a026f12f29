#include "input/perf/records.h"

#include <time.h>

/* The fields of one word each, in the order that they have at the start of a sample. */
#define BEFORE_TID (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)
#define BEFORE_TIME (BEFORE_TID | PERF_SAMPLE_TID)
#define BEFORE_ID (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define BEFORE_CPU (BEFORE_ID | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)
#define FIXED_FIELDS (BEFORE_CPU | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)
#define UP_TO_RAW (FIXED_FIELDS | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW)

/* Likewise in a trailer, counted from its end. */
#define FROM_CPU (PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define FROM_ID (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | FROM_CPU)
#define FROM_TIME (PERF_SAMPLE_TIME | FROM_ID)
#define TRAILER_FIELDS (PERF_SAMPLE_TID | FROM_TIME)

#define NEEDED_FIELDS (PERF_SAMPLE_RAW | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)
#define READ_FORMAT_LOST (1U << 4) /* older headers lack PERF_FORMAT_LOST */

enum attribute_flag {
	FLAG_FREQ = 10,
	FLAG_ENABLE_ON_EXEC = 12,
	FLAG_SAMPLE_ID_ALL = 18,
	FLAG_USE_CLOCKID = 25,
};

#define ATTRIBUTE(member)                                                                          \
	offsetof(struct perf_event_attr, member), sizeof(((struct perf_event_attr *)0)->member)

static uint32_t size_of_fields(uint64_t present, uint64_t fields)
{
	return 8 * (uint32_t)__builtin_popcountll(present & fields);
}

static uint32_t place_of(uint64_t present, uint64_t field, uint64_t before)
{
	return present & field ? PERF_HEADER_SIZE + size_of_fields(present, before) : 0;
}

/* The flags are bit fields, which a big-endian compiler hands out from the top. */
static bool has_flag(const struct perf_events *events, struct perf_record attributes,
                     enum attribute_flag flag)
{
	uint64_t flags = perf_field(events, attributes,
	                            offsetof(struct perf_event_attr, read_format) + 8, 8);

	return flags >> (events->big_endian ? 63 - flag : flag) & 1;
}

static const char *clock_name(const struct perf_events *events, struct perf_record attributes)
{
	static const char *const names[] = {
		[CLOCK_REALTIME] = "realtime",
		[CLOCK_MONOTONIC] = "mono",
		[CLOCK_MONOTONIC_RAW] = "mono_raw",
		[CLOCK_BOOTTIME] = "boot",
		[CLOCK_TAI] = "tai",
	};
	uint64_t clock = perf_field(events, attributes, ATTRIBUTE(clockid));

	if (has_flag(events, attributes, FLAG_USE_CLOCKID) && clock < ARRAY_SIZE(names) &&
	    names[clock])
		return names[clock];
	return "perf";
}

void perf_events_add(struct perf_events *events, struct view attributes, struct view ids,
                     struct ftd_error *error)
{
	struct perf_record from = { (const uint8_t *)attributes.data, 0,
		                    (uint32_t)attributes.size };
	uint64_t present = perf_field(events, from, ATTRIBUTE(sample_type));
	struct perf_event event = {
		.config = perf_field(events, from, ATTRIBUTE(config)),
		.sample_type = present,
		.read_format = perf_field(events, from, ATTRIBUTE(read_format)),
		.is_tracepoint = perf_field(events, from, ATTRIBUTE(type)) == PERF_TYPE_TRACEPOINT,
		.has_tail = present & ~(uint64_t)UP_TO_RAW,
		/* perf_swevent_event() takes every hit if samples have a period of their own. */
		.is_thinned = has_flag(events, from, FLAG_FREQ) ||
		              (perf_field(events, from, ATTRIBUTE(sample_period)) > 1 &&
		               !(present & PERF_SAMPLE_PERIOD)),
		.has_trailer = has_flag(events, from, FLAG_SAMPLE_ID_ALL),
		.clock = clock_name(events, from),
		.tid_at = place_of(present, PERF_SAMPLE_TID, BEFORE_TID),
		.time_at = place_of(present, PERF_SAMPLE_TIME, BEFORE_TIME),
		.cpu_at = place_of(present, PERF_SAMPLE_CPU, BEFORE_CPU),
		.fixed_size = PERF_HEADER_SIZE + size_of_fields(present, FIXED_FIELDS),
	};

	event.is_usable = event.is_tracepoint && (present & NEEDED_FIELDS) == NEEDED_FIELDS;
	events->follows_tasks |= event.is_tracepoint && has_flag(events, from, FLAG_ENABLE_ON_EXEC);
	/* perf makes sure that all events keep their IDs in one place. */
	if (!events->all.count && present & PERF_SAMPLE_IDENTIFIER) {
		events->id_at = PERF_HEADER_SIZE;
		events->id_from_end = 8;
	} else if (!events->all.count && present & PERF_SAMPLE_ID) {
		events->id_at = place_of(present, PERF_SAMPLE_ID, BEFORE_ID);
		events->id_from_end = size_of_fields(present, FROM_ID);
	}
	if (!LIST_PUSH(&events->all, error, event))
		return;
	for (size_t at = 0; at + 8 <= ids.size; at += 8)
		perf_events_add_id(events, events->all.count - 1,
		                   load64(ids.data + at, events->big_endian), error);
}

void perf_events_add_id(struct perf_events *events, size_t index, uint64_t key,
                        struct ftd_error *error)
{
	struct perf_id *id = map_add(&events->ids, key, sizeof(*id));

	if (allocated(id, error))
		*id = (struct perf_id){ key, (uint32_t)index, PERF_ANY_CPU };
}

/* The counts come before it: the times, and a value for the event or for each of its group. */
uint64_t perf_find_chain(const struct perf_events *events, struct perf_record record,
                         const struct perf_event *event)
{
	uint64_t at = event->fixed_size, format = event->read_format;
	uint64_t times = size_of_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED |
	                                                PERF_FORMAT_TOTAL_TIME_RUNNING);
	uint64_t each = 8 + size_of_fields(format, PERF_FORMAT_ID | READ_FORMAT_LOST);

	if (!(event->sample_type & PERF_SAMPLE_READ))
		return at;
	if (!(format & PERF_FORMAT_GROUP))
		return at + times + each;
	return at + 8 + times + each * MIN(perf_field(events, record, at, 8), UINT16_MAX);
}

static uint64_t from_end(const struct perf_events *events, struct perf_record record,
                         uint32_t distance, uint32_t size)
{
	return distance ? perf_field(events, record, (uint64_t)record.size - distance, size) : 0;
}

bool perf_parse_trailer(const struct perf_events *events, struct perf_record record,
                        struct perf_trailer *trailer)
{
	*trailer = (struct perf_trailer){ .event = events->all.items, .cpu = PERF_ANY_CPU };
	if (!trailer->event || !trailer->event->has_trailer)
		return trailer->event;
	trailer->event = perf_find_event(events, from_end(events, record, events->id_from_end, 8),
	                                 &trailer->cpu);
	if (!trailer->event)
		return false;
	uint64_t present = trailer->event->sample_type;

	trailer->size = size_of_fields(present, TRAILER_FIELDS);
	if (present & PERF_SAMPLE_TIME)
		trailer->time = from_end(events, record, size_of_fields(present, FROM_TIME), 8);
	if (present & PERF_SAMPLE_CPU)
		trailer->cpu =
			(uint32_t)from_end(events, record, size_of_fields(present, FROM_CPU), 4);
	return record.size >= PERF_HEADER_SIZE + trailer->size && trailer->time < PERF_END_OF_TIME;
}

/* Where a record's type or size is damaged, it would swallow samples without a trace. */
static bool hides_sample(const struct perf_events *events, struct perf_record record)
{
	struct perf_sample sample;

	for (uint32_t at = 0; at + PERF_HEADER_SIZE <= record.size; at += 8) {
		struct perf_record inner = perf_record_at(record.bytes + at, events->big_endian);

		if ((!at || inner.type == PERF_RECORD_SAMPLE) && inner.size <= record.size - at &&
		    perf_parse_sample(events, inner, events->big_endian, &sample) ==
		            SAMPLE_TRACEPOINT)
			return true;
	}
	return false;
}

/* The records that we use, and their sizes without header and trailer. */
static const struct {
	uint8_t least, most;
} body_sizes[] = {
	[PERF_RECORD_LOST] = { 16, 16 },
	[PERF_RECORD_COMM] = { 16, 8 + 64 }, /* /proc gives longer names than the kernel keeps */
	[PERF_RECORD_THROTTLE] = { 24, 24 },
	[PERF_RECORD_FORK] = { 24, 24 },
	[PERF_RECORD_LOST_SAMPLES] = { 8, 8 },
};

bool perf_is_credible(const struct perf_events *events, struct perf_record record, bool is_expected,
                      bool has_started)
{
	struct perf_trailer trailer;

	if (hides_sample(events, record))
		return false;
	if (record.type < ARRAY_SIZE(body_sizes) && body_sizes[record.type].most) {
		bool fits = perf_parse_trailer(events, record, &trailer);
		uint32_t size = record.size - PERF_HEADER_SIZE - trailer.size;

		return fits && size >= body_sizes[record.type].least &&
		       size <= body_sizes[record.type].most;
	}
	if (record.type == PERF_RECORD_FINISHED_ROUND)
		return record.size == PERF_HEADER_SIZE;
	if (record.type == PERF_RECORD_HEADER_ATTR && !has_started) {
		uint64_t size = perf_field(events, record, PERF_HEADER_SIZE + 4, 4);

		return size >= PERF_ATTR_SIZE_VER0 && size < record.size;
	}
	return is_expected;
}

uint64_t perf_payload_size(const struct perf_events *events, struct perf_record record)
{
	if (record.type == PERF_RECORD_AUXTRACE)
		return perf_field(events, record, PERF_HEADER_SIZE, 8);
	/* simpleperf has the formats inside this record. */
	if (record.type == PERF_RECORD_HEADER_TRACING_DATA && record.size <= 16)
		return perf_field(events, record, PERF_HEADER_SIZE, 4);
	return is_simpleperfs(record) ? (uint64_t)load16(record.bytes + 4, events->big_endian) << 16
	                              : 0;
}
