/*
 * Turns the merged records into output on many threads. Each thread in turn takes the next slice
 * of the merge. It then renders and compresses its slice on its own, and waits its turn to write.
 *
 * Taking a slice is a fifth of the work. Doing that part in order keeps everything that crosses
 * slices (call depth, running tasks, time that steps back, torn pages) plain sequential code, and
 * makes the bytes the same for any number of threads.
 */
#pragma once

#include "output/job.h"
#include "stream/merge.h"
#include "text/line.h"

#define SLICE_BYTES (2U << 20)

/* What one thread renders at a time: items of the output's type, and the bytes they point to. */
struct slice {
	void *items;
	size_t count, capacity;
	uint8_t *bytes; /* SLICE_BYTES of them */
	size_t used;
	struct arena more_bytes; /* for what does not fit there */
};

/* The serial part of the pipeline, which fills one slice after another. */
struct planner {
	struct merge *merge;
	struct slice *slice;
	struct ftd_summary summary;
	bool *has_records;  /* by lane */
	bool out_of_memory; /* the slice is then dropped */
};

void planner_add_capacity(struct planner *planner, size_t item_size);
void *planner_add_bytes(struct planner *planner, size_t size);

/* Adds an item to the slice, to be filled in before the next is added. This never fails. */
#define PLANNER_ADD(planner, type) ((type *)planner_add(planner, sizeof(type)))

HOT_INLINE void *planner_add(struct planner *planner, size_t item_size)
{
	struct slice *slice = planner->slice;

	if (UNLIKELY(slice->count == slice->capacity))
		planner_add_capacity(planner, item_size);
	return (char *)slice->items + slice->count++ * item_size;
}

/* Up to SLICE_BYTES, with READ_SLACK, that last as long as the slice. This never fails. */
HOT_INLINE void *planner_bytes(struct planner *planner, size_t size)
{
	struct slice *slice = planner->slice;

	slice->used += size;
	if (UNLIKELY(slice->used > SLICE_BYTES))
		return planner_add_bytes(planner, size);
	return slice->bytes + slice->used - size;
}

/* The copy is padded, so that its bytes can be the key of a body. */
HOT_INLINE void planner_copy(struct planner *planner, struct ftd_record *copy,
                             const struct ftd_record *record)
{
	const uint8_t *data = record->data;
	uint32_t size = record->size;
	uint8_t *bytes = planner_bytes(planner, size + KEY_PADDING);

	record_copy(copy, record, bytes);
	for (size_t done = 0; done < size; done += READ_SLACK)
		memcpy(bytes + done, data + done, READ_SLACK);
	memset(bytes + size, 0, KEY_PADDING);
}

HOT_INLINE void planner_count(struct planner *planner, const struct ftd_record *record)
{
	summary_add(&planner->summary, record);
	if (UNLIKELY(!planner->has_records[record->lane]))
		planner->has_records[record->lane] = record->kind == FTD_RECORD_EVENT;
}

/* Counts the lane's head and moves past it. */
HOT_INLINE void planner_pass(struct planner *planner, struct lane *lane)
{
	planner_count(planner, &lane->head);
	merge_advance(planner->merge, lane);
}

/* Moves the lane's head into `copy`, which is a part of the slice's last item. */
HOT_INLINE void planner_take(struct planner *planner, struct lane *lane, struct ftd_record *copy)
{
	planner_copy(planner, copy, &lane->head);
	planner_pass(planner, lane);
}

/* A kind of output. Only `render` and `read_ahead` run on several threads at once. */
struct pipeline_stages {
	const struct columns *columns;
	void *state;
	size_t item_size; /* 0 for plain records. The items of text start with a record */
	void (*render)(const void *state, struct renderer *renderer, const void *item,
	               struct text *out);

	/* The rest may be NULL. */
	/* Takes the lane's head, which is next in time, and adds its items. */
	void (*plan)(void *state, struct planner *planner, struct lane *lane);
	/* Adds some items after the last record's. False if it has no more after those. */
	bool (*drain)(void *state, struct planner *planner);
	void (*begin)(void *state, struct renderer *renderer, struct text *out);
	void (*end)(void *state, struct renderer *renderer, struct text *out);
	/* If set, `drain` reads the capture itself, and this tells how far it has got. */
	double (*progress)(const void *state);
	/* Does some of that reading while another thread drains. False if none is left. */
	bool (*read_ahead)(void *state);
};

bool pipeline_run(struct write_job *job, const struct pipeline_stages *stages);
