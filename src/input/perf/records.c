#include "input/perf/records.h"

#include "base/bounds.h"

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
#define COMMON_FIELDS_SIZE 8

enum attribute_flag {
	FLAG_FREQ = 10,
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

bool perf_events_add(struct perf_events *events, struct span attributes)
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
		.is_thinned = has_flag(events, from, FLAG_FREQ) ||
		              perf_field(events, from, ATTRIBUTE(sample_period)) > 1,
		.has_trailer = has_flag(events, from, FLAG_SAMPLE_ID_ALL),
		.has_clock = has_flag(events, from, FLAG_USE_CLOCKID),
		.clock = (int32_t)perf_field(events, from, ATTRIBUTE(clockid)),
		.tid_at = place_of(present, PERF_SAMPLE_TID, BEFORE_TID),
		.time_at = place_of(present, PERF_SAMPLE_TIME, BEFORE_TIME),
		.cpu_at = place_of(present, PERF_SAMPLE_CPU, BEFORE_CPU),
		.fixed_size = PERF_HEADER_SIZE + size_of_fields(present, FIXED_FIELDS),
	};
	event->is_usable = event->is_tracepoint && (present & NEEDED_FIELDS) == NEEDED_FIELDS;
	if (events->all.count == 1)
		find_ids(events, present);
	return true;
}

bool perf_events_add_ids(struct perf_events *events, struct span ids)
{
	for (size_t at = 0; at + 8 <= ids.size; at += 8) {
		struct perf_id *id = map_add(
			&events->ids, load64(ids.data + at, events->big_endian), sizeof(*id));

		if (!id)
			return false;
		id->event = (uint32_t)events->all.count - 1;
		id->cpu = PERF_ANY_CPU;
	}
	return true;
}

void perf_events_free(struct perf_events *events)
{
	free(events->all.items);
	map_free(&events->ids);
}

/* NULL if the ID is unknown. Without IDs, all records are the first event's. */
HOT_INLINE const struct perf_event *find_event(const struct perf_events *events, uint64_t key,
                                               uint32_t *cpu)
{
	const struct perf_id *id = map_find(&events->ids, key, sizeof(*id));

	if (LIKELY(id)) {
		*cpu = id->cpu;
		return &events->all.items[id->event];
	}
	*cpu = PERF_ANY_CPU;
	return key && events->all.count > 1 ? NULL : events->all.items;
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

/* The tracepoint's record comes after the fields whose sizes vary, and must fill the sample. */
HOT_INLINE bool find_raw(const struct perf_events *events, struct perf_record record,
                         const struct perf_event *event, struct perf_sample *sample)
{
	uint64_t at = event->fixed_size;

	if (UNLIKELY(event->sample_type & PERF_SAMPLE_READ))
		at += size_of_counts(events, record, event);
	sample->chain_length = 0;
	if (event->sample_type & PERF_SAMPLE_CALLCHAIN) {
		uint64_t length = perf_field(events, record, at, 8);

		sample->chain_at = (uint32_t)at + 8;
		sample->chain_length = (uint32_t)MIN(length, UINT16_MAX);
		at += 8 + 8ULL * sample->chain_length;
	}
	if (at + 4 + COMMON_FIELDS_SIZE > record.size)
		return false;
	sample->raw_at = (uint32_t)at + 4;
	sample->raw_size = load32(record.bytes + at, events->big_endian);
	uint32_t room = record.size - sample->raw_at;

	if (LIKELY(sample->raw_size == room))
		return room % 4 == 0;
	return event->sample_type & ~(uint64_t)UP_TO_RAW && sample->raw_size < room &&
	       sample->raw_size >= COMMON_FIELDS_SIZE && sample->raw_size % 4 == 0;
}

enum sample_kind perf_parse_sample(const struct perf_events *events, struct perf_record record,
                                   struct perf_sample *sample)
{
	uint64_t id = events->id_at ? perf_field(events, record, events->id_at, 8) : 0;
	uint32_t ring;
	const struct perf_event *event = find_event(events, id, &ring);
	bool big_endian = events->big_endian;

	if (UNLIKELY(!event || record.size < event->fixed_size))
		return SAMPLE_DAMAGED;
	if (!event->is_usable)
		return SAMPLE_OTHER;
	if (!find_raw(events, record, event, sample) ||
	    load16(record.bytes + sample->raw_at, big_endian) != event->config)
		return SAMPLE_DAMAGED;
	sample->event = event;
	sample->time = load64(record.bytes + event->time_at, big_endian);
	sample->cpu = load32(record.bytes + event->cpu_at, big_endian);
	sample->in_cpu_ring = ring == sample->cpu;
	sample->pid = (int32_t)load32(record.bytes + sample->raw_at + 4, big_endian);
	sample->tgid = sample->tid = -1;
	if (event->tid_at) {
		sample->tgid = (int32_t)load32(record.bytes + event->tid_at, big_endian);
		sample->tid = (int32_t)load32(record.bytes + event->tid_at + 4, big_endian);
	}
	return sample->cpu < MAX_CPUS && sample->time < PERF_END_OF_TIME ? SAMPLE_TRACEPOINT
	                                                                 : SAMPLE_DAMAGED;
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
	trailer->event =
		find_event(events, from_end(events, record, events->id_from_end, 8), &trailer->cpu);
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
