/*
 * A sample, taken apart. Each is parsed twice, by the survey and by a source, so this is inline,
 * and their loops are compiled once for each byte order. It points into the events.
 */
#pragma once

#include "base/bounds.h"
#include "input/perf/records.h"

#define COMMON_FIELDS_SIZE 8 /* that each tracepoint's record starts with */

struct perf_sample {
	const struct perf_event *event;
	uint64_t time;
	uint32_t cpu;
	bool in_cpu_ring;  /* so it was written in order of time, but for nesting */
	int32_t tgid, tid; /* in perf's PID namespace; 0 outside it, and -1 once the task is dead */
	int32_t pid;       /* as the tracepoint's record has it */
	uint32_t raw_at, raw_size;
	struct perf_chain chain;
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

	sample->chain = (struct perf_chain){ 0 };
	if (UNLIKELY(event->sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN))) {
		struct perf_chain chain;

		at = perf_find_raw(events, record, event, &chain);
		sample->chain = chain;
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
