/*
 * Turns the merged records into output on many threads. Each thread in turn takes the next slice
 * of the merge. It then renders and compresses its slice on its own, and waits its turn to write.
 *
 * Taking a slice is a tenth of the work. Doing that part in order keeps everything that crosses
 * slices (call depth, running tasks, time that steps back, torn pages) plain sequential code, and
 * makes the bytes the same for any number of threads.
 */
#pragma once

#include "output/job.h"
#include "stream/merge.h"
#include "text/line.h"

/* A copy of some records in a row, with any items that a planner put between them. */
struct slice {
	struct ftd_record *items;
	size_t count;
	uint8_t *bytes;
	size_t used;
};

/* A planner may add this many items, of this many bytes each, beside the record that it takes. */
#define MAX_EXTRA_ITEMS 16
#define MAX_EXTRA_BYTES 64

struct planner {
	struct merge *merge;
	struct slice *slice;
	struct ftd_summary summary;
	bool *has_records; /* by lane */
	bool out_of_memory;
};

HOT_INLINE struct ftd_record *slice_add(struct slice *slice, const struct ftd_record *record)
{
	struct ftd_record *copy = &slice->items[slice->count++];
	uint8_t *bytes = slice->bytes + slice->used;
	const uint8_t *data = record->data;
	uint32_t size = record->size;

	*copy = *record;
	copy->data = bytes;
	slice->used += size;
	for (uint32_t done = 0; done < size; done += READ_SLACK)
		memcpy(bytes + done, data + done, READ_SLACK);
	return copy;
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

/* Moves the lane's head into the slice. */
HOT_INLINE struct ftd_record *planner_take(struct planner *planner, struct lane *lane)
{
	struct ftd_record *copy = slice_add(planner->slice, &lane->head);

	planner_pass(planner, lane);
	return copy;
}

/* A kind of output. Only `render` and `read_ahead` run on several threads at once. */
struct pipeline_stages {
	const struct columns *columns;
	void *state;
	/* Takes the lane's head, which is next in time, or only adds items. NULL to take it as it
	 * is. */
	void (*plan)(void *state, struct planner *planner, struct lane *lane);
	void (*render)(const void *state, struct renderer *renderer, const struct ftd_record *item,
	               struct text *out);
	/* These may be NULL. */
	/* Adds up to MAX_EXTRA_ITEMS after the last record. False if it has no more after those. */
	bool (*drain)(void *state, struct planner *planner);
	void (*begin)(void *state, struct renderer *renderer, struct text *out);
	void (*end)(void *state, struct renderer *renderer, struct text *out);
	/* If set, `drain` reads the capture itself, and this tells how far it has got. */
	double (*progress)(const void *state);
	/* Some of that reading, for a thread that would wait for `drain`. False if there is none.
	 */
	bool (*read_ahead)(void *state);
};

bool pipeline_run(struct write_job *job, const struct pipeline_stages *stages);
