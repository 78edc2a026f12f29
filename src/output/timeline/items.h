/*
 * A timeline is Trace Event JSON, for the Perfetto UI and chrome://tracing. The planner (plan.c)
 * turns spans and records into items, and timeline.c draws those, on any thread. An item is a
 * record in a slice of the pipeline, which owns its bytes.
 */
#pragma once

#include "output/pipeline.h"

/* Kinds of item beside a record's own, which are drawn as instants or counters. */
enum {
	/* On a CPU's track, from `time` and for `detail`. The first two are named by their data. */
	ITEM_HANDLER = FIRST_PRIVATE_KIND,
	ITEM_GAP,
	ITEM_RUN,
	ITEM_OPEN_RUN, /* it has no length */
	/* On the task's track that `shape` says. */
	ITEM_TRACK,      /* names it */
	ITEM_BEGIN,      /* named by its data */
	ITEM_BEGIN_WITH, /* a named system call: its data and its event are the record's */
	ITEM_END,        /* `detail` is its span's fate */
	ITEM_END_WITH,
};

/* Slices of different kinds do not nest, so a task has a track for each. */
enum track {
	TRACK_MARKERS,
	TRACK_CALLS,
	TRACK_SYSCALLS,
	TRACK_RAW_SYSCALLS,
	TRACK_WORK,
	TRACK_COUNT,
};

/*
 * The way into the pipeline's slices. One record can end any number of spans, and a turn has room
 * for few items, so the rest wait in a backlog. A zeroed queue is empty.
 */
struct item_queue {
	struct planner *planner;
	unsigned room;
	LIST(struct ftd_record) backlog; /* each owns its data */
	size_t backlog_start;
	struct ftd_record nowhere; /* stands in for an item if memory runs out */
};

/* Starts a turn, with what has been waiting. False if nothing was. */
bool items_resume(struct item_queue *queue, struct planner *planner);
void items_free(struct item_queue *queue);
struct ftd_record *items_defer(struct item_queue *queue, struct view data);

/* An item that is zeroed but for a copy of `data`. Fill it in before the next is added. */
HOT_INLINE struct ftd_record *items_add(struct item_queue *queue, struct view data)
{
	struct slice *slice = queue->planner->slice;

	if (UNLIKELY(!queue->room))
		return items_defer(queue, data);
	struct ftd_record *item = &slice->items[slice->count++];

	queue->room = data.size > MAX_EXTRA_BYTES ? 0 : queue->room - 1;
	*item = (struct ftd_record){ .data = slice->bytes + slice->used,
		                     .size = (uint32_t)data.size };
	if (data.size)
		memcpy(slice->bytes + slice->used, data.data, data.size);
	slice->used += data.size;
	return item;
}

static inline struct view data_of(const struct ftd_record *item)
{
	return (struct view){ (const char *)item->data, item->size };
}

HOT_INLINE struct ftd_record *items_copy(struct item_queue *queue, const struct ftd_record *record)
{
	struct ftd_record *item = items_add(queue, data_of(record));
	const uint8_t *data = item->data;

	*item = *record;
	item->data = data;
	return item;
}
