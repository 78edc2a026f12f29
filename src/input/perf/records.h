/*
 * The records of perf's rings (include/uapi/linux/perf_event.h). None says how it is laid out: that
 * is in the attributes of the event that made it, which an ID in the record leads to.
 *
 * A struct perf_events holds all of a recording's attributes. It does not change once the capture
 * is open, so any thread may parse records with it. Each sample is parsed twice, by the survey and
 * by a source, so that is inline, and their loops are compiled once for each byte order.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/bounds.h"
#include "base/bytes.h"
#include "base/list.h"

/* The records that perf itself adds, from tools/lib/perf/include/perf/event.h. */
enum perf_tool_record {
	PERF_RECORD_HEADER_ATTR = 64,
	PERF_RECORD_HEADER_TRACING_DATA = 66,
	PERF_RECORD_FINISHED_ROUND = 68,
	PERF_RECORD_ID_INDEX = 69,
	PERF_RECORD_AUXTRACE = 71,
	PERF_RECORD_HEADER_FEATURE = 80,
	PERF_RECORD_COMPRESSED = 81,
	PERF_RECORD_FINISHED_INIT = 82,
	PERF_RECORD_COMPRESSED2 = 83,
	PERF_RECORD_TYPE_LIMIT = 128, /* leaves room for types to come */
};

/* Those of Android's simpleperf, from its record.h. Their `misc` is the top half of their size. */
enum simpleperf_record {
	SIMPLEPERF_KERNEL_SYMBOL = 32769,
	SIMPLEPERF_SPLIT = 32772, /* a piece of a record that is larger than 64 KiB */
	SIMPLEPERF_SPLIT_END = 32773,
	SIMPLEPERF_EVENT_ID = 32774,
	SIMPLEPERF_TRACING_DATA = 32777,
	SIMPLEPERF_TYPE_LIMIT = 32800,
};

#define PERF_HEADER_SIZE 8U
#define SIZED_TEXT_AT 12U    /* in a record that holds only a text, after its size */
#define COMMON_FIELDS_SIZE 8 /* that each tracepoint's record starts with */
#define PERF_ANY_CPU UINT32_MAX
#define PERF_END_OF_TIME UINT64_MAX /* later than every record */

struct perf_record {
	const uint8_t *bytes; /* from its header on */
	uint32_t type, size;
};

struct perf_event {
	uint64_t config; /* of a tracepoint, its format's ID */
	uint64_t sample_type, read_format;
	bool is_tracepoint;
	bool is_usable;        /* a tracepoint whose samples have a record, a time and a CPU */
	bool is_thinned;       /* only some of its hits became samples */
	bool has_trailer;      /* its other records end in some of a sample's fields */
	bool has_tail;         /* more fields follow the record in a sample */
	bool overstates_depth; /* ftrace would give its records a preemption depth of one less */
	const char *clock;     /* as trace_clock would name it */
	uint32_t tid_at, time_at, cpu_at, fixed_size; /* in a sample; 0 if it lacks the field */
};

/* An event is opened once for each ring, and each time gets an ID. */
struct perf_id {
	uint64_t key;
	uint32_t event; /* its index */
	uint32_t cpu;   /* that fills the ring; PERF_ANY_CPU if it is a thread's, or unknown */
};

struct perf_events {
	LIST(struct perf_event) all;
	struct map ids;
	bool big_endian;
	bool follows_tasks;          /* it records some tasks, not whole CPUs */
	uint32_t id_at, id_from_end; /* in a sample, and in other records; 0 if there is none */
};

/* `attributes` is a struct perf_event_attr of any size, and `ids` an array. */
void perf_events_add(struct perf_events *events, struct view attributes, struct view ids,
                     struct ftd_error *error);
void perf_events_add_id(struct perf_events *events, size_t index, uint64_t key,
                        struct ftd_error *error);

HOT_INLINE struct perf_record perf_record_at(const uint8_t *bytes, bool big_endian)
{
	return (struct perf_record){ bytes, load32(bytes, big_endian),
		                     load16(bytes + 6, big_endian) };
}

HOT_INLINE bool is_simpleperfs(struct perf_record record)
{
	return record.type >= SIMPLEPERF_KERNEL_SYMBOL && record.type < SIMPLEPERF_TYPE_LIMIT;
}

/* A field of 4 or 8 bytes. One that lies outside the record is 0. */
static inline uint64_t perf_field(const struct perf_events *events, struct perf_record record,
                                  uint64_t offset, uint32_t size)
{
	return offset <= record.size && size <= record.size - offset
	               ? load_uint(record.bytes + offset, size, events->big_endian)
	               : 0;
}

static inline struct view perf_bytes_from(struct perf_record record, uint64_t offset)
{
	offset = MIN(offset, record.size);
	return (struct view){ (const char *)record.bytes + offset, record.size - (size_t)offset };
}

/* NULL if the ID is unknown. Without IDs, all records are the first event's. */
HOT_INLINE const struct perf_event *perf_find_event(const struct perf_events *events, uint64_t key,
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

/* Where a sample's call chain starts, or would. Its tracepoint's record follows that. */
uint64_t perf_find_chain(const struct perf_events *events, struct perf_record record,
                         const struct perf_event *event);

struct perf_sample {
	const struct perf_event *event;
	uint64_t time;
	uint32_t cpu;
	bool in_cpu_ring;  /* so it was written in order of time, but for nesting */
	int32_t tgid, tid; /* in perf's PID namespace; 0 outside it, and -1 once the task is dead */
	int32_t pid;       /* as the tracepoint's record has it */
	uint32_t raw_at, raw_size;
};

enum sample_kind {
	SAMPLE_DAMAGED,
	SAMPLE_OTHER,
	SAMPLE_TRACEPOINT,
};

/* The tracepoint's record must fill what the other fields leave of the sample. */
HOT_INLINE bool locate_raw(const struct perf_events *events, struct perf_record record,
                           bool big_endian, struct perf_sample *sample)
{
	const struct perf_event *event = sample->event;
	uint64_t at = event->fixed_size;

	if (UNLIKELY(event->sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN))) {
		at = perf_find_chain(events, record, event);
		if (event->sample_type & PERF_SAMPLE_CALLCHAIN)
			at += 8 + 8 * MIN(perf_field(events, record, at, 8), UINT16_MAX);
	}
	if (UNLIKELY(at + 4 + COMMON_FIELDS_SIZE > record.size))
		return false;
	sample->raw_at = (uint32_t)at + 4;
	sample->raw_size = load32(record.bytes + at, big_endian);
	uint32_t room = record.size - sample->raw_at;

	return LIKELY(sample->raw_size == room) ||
	       (event->has_tail && sample->raw_size < room &&
	        sample->raw_size >= COMMON_FIELDS_SIZE && sample->raw_size % 4 == 0);
}

/* Reads any record as a sample. Only a tracepoint's is filled in. */
HOT_INLINE enum sample_kind perf_parse_sample(const struct perf_events *events,
                                              struct perf_record record, bool big_endian,
                                              struct perf_sample *sample)
{
	if (UNLIKELY(record.size < events->id_at + 8))
		return SAMPLE_DAMAGED;
	uint64_t id = events->id_at ? load64(record.bytes + events->id_at, big_endian) : 0;
	uint32_t ring;
	const struct perf_event *event = sample->event = perf_find_event(events, id, &ring);

	if (UNLIKELY(!event || !event->is_usable))
		return event && record.size >= event->fixed_size ? SAMPLE_OTHER : SAMPLE_DAMAGED;
	if (UNLIKELY(!locate_raw(events, record, big_endian, sample) ||
	             load16(record.bytes + sample->raw_at, big_endian) != event->config))
		return SAMPLE_DAMAGED;
	sample->time = load64(record.bytes + event->time_at, big_endian);
	sample->cpu = load32(record.bytes + event->cpu_at, big_endian);
	sample->in_cpu_ring = ring == sample->cpu;
	sample->pid = (int32_t)load32(record.bytes + sample->raw_at + 4, big_endian);
	sample->tgid = sample->tid = -1;
	if (LIKELY(event->tid_at)) {
		sample->tgid = (int32_t)load32(record.bytes + event->tid_at, big_endian);
		sample->tid = (int32_t)load32(record.bytes + event->tid_at + 4, big_endian);
	}
	return LIKELY(sample->cpu < MAX_CPUS && sample->time < PERF_END_OF_TIME) ? SAMPLE_TRACEPOINT
	                                                                         : SAMPLE_DAMAGED;
}

/* What ends a record that is no sample. */
struct perf_trailer {
	const struct perf_event *event;
	uint32_t size;
	uint64_t time; /* 0 if it has none, as in what perf wrote about the state at the start */
	uint32_t cpu;  /* or PERF_ANY_CPU */
};

/* False if the record names no known event, or is too short. */
bool perf_parse_trailer(const struct perf_events *events, struct perf_record record,
                        struct perf_trailer *trailer);

/*
 * Whether to believe that these bytes are a record other than a sample. Where one `is_expected`, it
 * need only not be plainly wrong. Anywhere else it must be too exact to be chance.
 */
bool perf_is_credible(const struct perf_events *events, struct perf_record record, bool is_expected,
                      bool has_started);
/* How many bytes follow a record, beyond the size in its header. */
uint64_t perf_payload_size(const struct perf_events *events, struct perf_record record);
