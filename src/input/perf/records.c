#include "input/perf/records.h"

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

/* perf makes sure that all events keep their IDs in one place. */
static void find_ids(struct perf_events *events, uint64_t present)
{
	if (present & PERF_SAMPLE_IDENTIFIER) {
		events->id_at = PERF_HEADER_SIZE;
		events->id_from_end = 8;
	} else if (present & PERF_SAMPLE_ID) {
		events->id_at = place_of(present, PERF_SAMPLE_ID, BEFORE_ID);
		events->id_from_end = size_of_fields(present, FROM_ID);
	}
}

bool perf_events_add(struct perf_events *events, struct view attributes)
{
	struct perf_record from = { (const uint8_t *)attributes.data, 0,
		                    (uint32_t)attributes.size };
	uint64_t present = perf_field(events, from, ATTRIBUTE(sample_type));
	struct perf_event *event = LIST_ADD(&events->all);

	if (!event)
		return false;
	*event = (struct perf_event){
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
		.has_clock = has_flag(events, from, FLAG_USE_CLOCKID),
		.clock = (int32_t)perf_field(events, from, ATTRIBUTE(clockid)),
		.tid_at = place_of(present, PERF_SAMPLE_TID, BEFORE_TID),
		.time_at = place_of(present, PERF_SAMPLE_TIME, BEFORE_TIME),
		.cpu_at = place_of(present, PERF_SAMPLE_CPU, BEFORE_CPU),
		.fixed_size = PERF_HEADER_SIZE + size_of_fields(present, FIXED_FIELDS),
	};
	event->is_usable = event->is_tracepoint && (present & NEEDED_FIELDS) == NEEDED_FIELDS;
	events->follows_tasks |=
		event->is_tracepoint && has_flag(events, from, FLAG_ENABLE_ON_EXEC);
	if (events->all.count == 1)
		find_ids(events, present);
	return true;
}

bool perf_events_add_id(struct perf_events *events, size_t index, uint64_t key)
{
	struct perf_id *id = map_add(&events->ids, key, sizeof(*id));

	if (id)
		*id = (struct perf_id){ key, (uint32_t)index, PERF_ANY_CPU };
	return id;
}

bool perf_events_add_ids(struct perf_events *events, struct view ids)
{
	for (size_t at = 0; at + 8 <= ids.size; at += 8) {
		if (!perf_events_add_id(events, events->all.count - 1,
		                        load64(ids.data + at, events->big_endian)))
			return false;
	}
	return true;
}

void perf_events_free(struct perf_events *events)
{
	free(events->all.items);
	map_free(&events->ids);
}

static uint64_t size_of_counts(const struct perf_events *events, struct perf_record record,
                               const struct perf_event *event)
{
	uint64_t format = event->read_format;
	uint64_t times = size_of_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED |
	                                                PERF_FORMAT_TOTAL_TIME_RUNNING);
	uint64_t each = 8 + size_of_fields(format, PERF_FORMAT_ID | READ_FORMAT_LOST);

	if (!(format & PERF_FORMAT_GROUP))
		return times + each;
	uint64_t members = perf_field(events, record, event->fixed_size, 8);

	return 8 + times + each * MIN(members, UINT16_MAX);
}

uint64_t perf_find_raw(const struct perf_events *events, struct perf_record record,
                       const struct perf_event *event, struct perf_chain *chain)
{
	uint64_t at = event->fixed_size;

	if (event->sample_type & PERF_SAMPLE_READ)
		at += size_of_counts(events, record, event);
	*chain = (struct perf_chain){ (uint32_t)at + 8, 0 };
	if (!(event->sample_type & PERF_SAMPLE_CALLCHAIN))
		return at;
	uint64_t length = perf_field(events, record, at, 8);

	chain->length = (uint32_t)MIN(length, UINT16_MAX);
	return at + 8 + 8ULL * chain->length;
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
	trailer->has_time = present & PERF_SAMPLE_TIME;
	if (trailer->has_time)
		trailer->time = from_end(events, record, size_of_fields(present, FROM_TIME), 8);
	if (present & PERF_SAMPLE_CPU)
		trailer->cpu =
			(uint32_t)from_end(events, record, size_of_fields(present, FROM_CPU), 4);
	return record.size >= PERF_HEADER_SIZE + trailer->size && trailer->time < PERF_END_OF_TIME;
}
