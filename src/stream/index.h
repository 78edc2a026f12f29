/*
 * Where a capture's times lie. Pages' own times cannot promise that a record is not on some other
 * page, so the index is made by walking every record's header, once, when something first needs it.
 *
 * Each CPU is cut into a bounded number of segments. A segment knows its earliest and latest time
 * and how to resume reading at its start, so a lane can leave out those that cannot hold what it
 * wants. The capture owns the index, and threads may share it.
 *
 * A clock that restarts, as some do after a suspend, does so on every CPU, but a CPU that was idle
 * or whose buffer wrapped has records in only some of its epochs. So each CPU counts its own, and
 * they are then lined up by their times.
 */
#pragma once

#include "input/capture.h"
#include "stream/cpu_position.h"

#define MAX_EPOCHS 64 /* in a list; past that, the last place holds the last epoch */

struct epoch {
	uint64_t number;
	struct period times;
};

/* In order of number. */
struct epoch_list {
	struct epoch *items;
	size_t count, capacity;
};

/* NULL if there is none. */
static inline const struct epoch *last_epoch(const struct epoch_list *epochs)
{
	return epochs->count ? &epochs->items[epochs->count - 1] : NULL;
}

struct segment {
	struct bookmark bookmark;
	struct cpu_position position; /* these two are as they stood before its first batch */
	uint64_t key;
	struct period times; /* of its records and marks */
};

struct cpu_index {
	LIST(struct segment) segments; /* the last is empty, and stands for the end */
	struct epoch_list epochs;
	bool ends_in_full_page;       /* as a file does that was cut short between two pages */
	atomic_uint_fast64_t unsaved; /* set by a lane that has reached the end */
};

struct index {
	pthread_mutex_t lock;
	struct epoch_list epochs; /* of the whole capture */
	struct period whole;      /* covers every record */
	struct period common;     /* where the CPUs that have part in the last epoch overlap */
	bool is_built;
	bool has_sampled, is_aligned; /* see index_align */
	bool has_origin;
	uint64_t origin;
	size_t count;
	struct cpu_index cpus[]; /* by lane */
};

/* Of all CPUs together. */
uint64_t capture_bytes(const struct ftd_capture *capture);

/* Gives the capture an index that is yet to be built. */
bool index_attach(struct ftd_capture *capture, struct ftd_error *error);

/* Builds it, if that has not been done. On a pipe, this waits for the end. */
bool index_build(const struct ftd_capture *capture, struct ftd_error *error);

/*
 * Settles how the CPUs' epochs line up, before a lane is read. If a few samples show that a clock
 * went back, this builds the index; else each CPU's epochs count from the capture's first.
 */
bool index_align(const struct ftd_capture *capture, struct ftd_error *error);

/* The capture's number for a CPU's epoch. index_align must have been called. */
static inline uint64_t index_epoch(const struct index *index, size_t cpu, uint64_t own_epoch)
{
	const struct epoch_list *own = &index->cpus[cpu].epochs;

	if (!index->is_aligned || own_epoch >= own->count || own->count == MAX_EPOCHS)
		return own_epoch;
	return own->items[own_epoch].number;
}

static inline struct moment segment_start(const struct index *index, size_t cpu,
                                          const struct segment *segment)
{
	return (struct moment){ index_epoch(index, cpu, segment->position.epoch), segment->key };
}

/* The time of the earliest of the CPUs' first records; 0 if there is none. It needs no index. */
bool find_origin(const struct ftd_capture *capture, uint64_t *origin, struct ftd_error *error);
