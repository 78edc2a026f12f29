/*
 * A source of records: the seam between containers and the merge. It gives one CPU's records,
 * losses and damage in that CPU's own order, a batch at a time, and can come back to any place that
 * it has been. Ring buffer pages are one kind of source (ring/ring.h). A container that stores
 * its records in another way brings a kind of its own, and nothing above can tell them apart.
 *
 * Many sources may be open on one CPU at once, on any threads. Each belongs to one thread, and
 * whoever opened it closes it before the capture. What they share is their CPU's `origin`.
 */
#pragma once

#include "contents/raw.h"

#define COMM_SIZE 16 /* the kernel's TASK_COMM_LEN */

/* A record, found and timed. It starts with its event's ID, and is laid out as its format says. */
struct entry {
	uint64_t time;
	uint32_t offset, size; /* among its batch's bytes */
};

/*
 * A silent gap: records may be missing here, though nothing shows that any are, as in a page of
 * zeros. It is never printed or counted, but no span is measured across it.
 */
#define DAMAGE_GAP ((enum ftd_damage)UINT8_MAX)

/* Bytes that could not be read as records. */
struct flaw {
	enum ftd_damage damage;
	uint64_t offset, size;
};

/*
 * A loss, then records, then a flaw; any may be absent. What it points to lasts until its source is
 * used again.
 */
struct batch {
	uint64_t offset, size; /* among its CPU's bytes; offsets never go back */
	uint64_t time;         /* where it belongs, if it has no records or is wild */
	bool wild;             /* its records' times cannot be trusted */
	/* It is empty, and more is on its way through a pipe: none of it earlier than `time`. */
	bool pending;
	bool has_epoch; /* the source knows how often the clock has restarted */
	uint64_t epoch;
	bool has_loss;
	uint64_t lost;        /* or FTD_LOST_UNCOUNTED */
	const uint8_t *bytes; /* each record has READ_SLACK */
	const struct entry *entries;
	uint32_t count;
	/* Each record's task, padded with NULs. NULL, or an empty name, leaves it to other means.
	 */
	const char (*comms)[COMM_SIZE];
	struct flaw flaw;
};

/* A place between two batches. A zeroed one is the start. */
struct bookmark {
	uint64_t offset; /* no later batch starts before this, and no earlier one at or after it */
	uint64_t state[5]; /* the kind's own */
};

/* The first member of each kind's own struct. */
struct source {
	const struct source_kind *kind;
	const struct contents_cpu *cpu;
	struct raw_io *io;     /* the opener's; a failure sticks in it */
	struct bookmark place; /* set it to one that a source had, to go on exactly as that did */
};

struct source_kind {
	size_t size; /* of its own struct, which starts zeroed but for the first member */
	/* False at the end, and after a failure. It may block only after a pending batch. */
	bool (*next)(struct source *source, struct batch *batch);

	/* These may be NULL. `open` may buffer `read_ahead` bytes, and fails if memory runs out. */
	bool (*open)(struct source *source, size_t read_ahead);
	void (*close)(struct source *source); /* frees what it holds, also if `open` failed */

	/* The rest only save time, and may be NULL. */

	/* Goes to the first batch at or after any offset. */
	void (*jump)(struct source *source, uint64_t offset);
	/* A time from near that offset, at a fixed small cost. False if there is none there. */
	bool (*sample_time)(struct source *source, uint64_t offset, uint64_t *time);
};

static inline bool source_next(struct source *source, struct batch *batch)
{
	return source->kind->next(source, batch);
}

/* Takes the variable, so that it serves as a cleanup function. It may hold NULL. */
static inline void source_close(struct source **source)
{
	if (*source && (*source)->kind->close)
		(*source)->kind->close(*source);
	free(*source);
	*source = NULL;
}
