/*
 * The records of perf's rings (include/uapi/linux/perf_event.h). None says how it is laid out: that
 * is in the attributes of the event that made it, which an ID in the record leads to.
 *
 * A struct perf_events holds all of a recording's attributes. It does not change once the capture
 * is open, so any thread may parse records with it. A zeroed one is empty.
 */
#pragma once

#include <linux/perf_event.h>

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

/* Those of Android's simpleperf, from its record.h. Their `misc` is the upper half of their size.
 */
enum simpleperf_record {
	SIMPLEPERF_KERNEL_SYMBOL = 32769,
	SIMPLEPERF_SPLIT = 32772, /* a piece of a record that is larger than 64 KiB */
	SIMPLEPERF_SPLIT_END = 32773,
	SIMPLEPERF_EVENT_ID = 32774,
	SIMPLEPERF_TRACING_DATA = 32777,
	SIMPLEPERF_TYPE_LIMIT = 32800,
};

#define PERF_HEADER_SIZE 8U
#define SIZED_TEXT_AT 12U /* in a record that holds only a text, after its size */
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
	bool is_usable;   /* a tracepoint whose samples have a record, a time and a CPU */
	bool is_thinned;  /* only some of its hits became samples */
	bool has_trailer; /* its other records end in some of a sample's fields */
	bool has_tail;    /* more fields follow the record in a sample */
	bool has_clock;
	bool shows_perf;       /* it has records of perf itself starting and stopping each CPU */
	bool overstates_depth; /* ftrace would give its records a preemption depth of one less */
	int32_t clock;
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

/* These return false if memory runs out. `attributes` is a struct perf_event_attr of any size. */
bool perf_events_add(struct perf_events *events, struct view attributes);
/* Gives the latest event an array of IDs. */
bool perf_events_add_ids(struct perf_events *events, struct view ids);
bool perf_events_add_id(struct perf_events *events, size_t index, uint64_t key);
void perf_events_free(struct perf_events *events);

HOT_INLINE struct perf_record perf_record_at(const uint8_t *bytes, bool big_endian)
{
	return (struct perf_record){ bytes, load32(bytes, big_endian),
		                     load16(bytes + 6, big_endian) };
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

struct perf_chain {
	uint32_t at, length;
};

/* Steps over a sample's fields whose sizes vary, to the size of its tracepoint's record. */
uint64_t perf_find_raw(const struct perf_events *events, struct perf_record record,
                       const struct perf_event *event, struct perf_chain *chain);

/* What ends a record that is no sample. */
struct perf_trailer {
	const struct perf_event *event;
	uint32_t size;
	bool has_time;
	uint64_t time; /* 0 for what perf wrote itself, about the state at the start */
	uint32_t cpu;  /* or PERF_ANY_CPU */
};

/* False if the record names no known event, or is too short. */
bool perf_parse_trailer(const struct perf_events *events, struct perf_record record,
                        struct perf_trailer *trailer);
