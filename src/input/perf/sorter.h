/*
 * Follows one CPU's plan: each step gives the items that lie before its limit, in order of time.
 * Samples become the records that ftrace would have written. Those past the limit are held back.
 *
 * A sorter belongs to one source, and starts zeroed but for its first three members. A failure
 * sticks in `io`.
 */
#pragma once

#include "input/perf/recording.h"

/* A sample, a loss or a flaw. */
struct perf_item {
	uint64_t time, order;
	union {
		struct {
			uint32_t offset, size;             /* of its record, among the bytes */
			uint32_t stack_offset, stack_size; /* which lies before it, if it has one */
		};
		struct {
			uint64_t position, amount; /* as in its step */
		};
	};
	uint64_t own_time; /* which differs if it is wild */
	int32_t tid;
	uint16_t weight; /* what it counts for among its CPU's bytes */
	uint8_t kind, damage;
};

struct sorter {
	struct recording *recording;
	struct raw_io *io;
	uint32_t cpu;

	/* What the last step gave. */
	LIST(struct perf_item) items;
	uint8_t *bytes;
	size_t size, capacity;

	LIST(struct held_item *) held; /* a heap, with the earliest on top */
	size_t held_size;
};

bool sorter_take(struct sorter *sorter, const struct plan_step *step);
/* Holds back again what an earlier step had from `limit` on, and gives nothing. */
bool sorter_recall(struct sorter *sorter, const struct plan_step *step, uint64_t limit);
/* Forgets what it gave and what it holds. */
void sorter_clear(struct sorter *sorter);
void sorter_free(struct sorter *sorter);
