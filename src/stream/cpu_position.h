/*
 * How far reading has got on one CPU, and where that is in the order of the merge.
 *
 * A record's key is the latest time on its CPU so far, selected or not. Where time steps back a
 * little, merging by key gives the kernel's own order, and a selection never changes that order. A
 * lasting step back of over a second starts a new epoch of the clock, in which keys start afresh.
 */
#pragma once

#include "ring/ring.h"

#define KEY_DONE (UINT64_MAX - 1)
#define KEY_PARKED (UINT64_MAX - 2)
#define MAX_KEY (UINT64_MAX - 3) /* of a record */

/* Both ends are included. One with first > last is empty. */
struct period {
	uint64_t first, last;
};

#define EMPTY_PERIOD ((struct period){ UINT64_MAX, 0 })
#define ALL_TIME ((struct period){ 0, UINT64_MAX })

static inline bool period_has(struct period period, uint64_t time)
{
	return time >= period.first && time <= period.last;
}

static inline struct period period_union(struct period a, struct period b)
{
	return (struct period){ MIN(a.first, b.first), MAX(a.last, b.last) };
}

static inline struct period period_overlap(struct period a, struct period b)
{
	return (struct period){ MAX(a.first, b.first), MIN(a.last, b.last) };
}

static inline bool period_is_empty(struct period period)
{
	return period.first > period.last;
}

/* A place in the order of the merge. */
struct moment {
	uint64_t epoch, key;
};

#define FIRST_MOMENT ((struct moment){ 0, 0 })
#define LAST_MOMENT ((struct moment){ UINT64_MAX, UINT64_MAX })

static inline bool is_before(struct moment a, struct moment b)
{
	return a.epoch != b.epoch ? a.epoch < b.epoch : a.key < b.key;
}

/* A zeroed one is at the start. */
struct cpu_position {
	uint64_t batches, entries; /* that have been read */
	uint64_t epoch;            /* as this CPU alone counts them */
	uint64_t time;             /* of the last record whose time is trusted */
	bool damaged, has_flaws;   /* the second counts silent gaps and wild pages too */
	struct flaw flaw;          /* the last since that record, if it may hide others */
	uint64_t flaw_time;
};

static inline bool batch_has_times(const struct batch *batch)
{
	return batch->count && !batch->wild;
}

static inline struct flaw wild_flaw(const struct batch *batch)
{
	return (struct flaw){ FTD_DAMAGE_WILD_TIME, batch->offset, batch->size };
}

/* Takes in a batch that is not pending. True if it starts a new epoch. */
static inline bool cpu_position_step(struct cpu_position *position, const struct batch *batch)
{
	enum ftd_damage damage = batch->flaw.damage;
	uint64_t epoch = position->epoch;

	position->batches++;
	position->entries += batch->count;
	position->damaged |= damage && damage != DAMAGE_GAP;
	if (batch_has_times(batch)) {
		uint64_t first = batch->entries[0].time;

		position->epoch += first < position->time && position->time - first > MAX_STEP_BACK;
		position->time = batch->entries[batch->count - 1].time;
		position->flaw.damage = FTD_DAMAGE_NONE;
	}
	if (batch->has_epoch)
		position->epoch = batch->epoch;
	if (batch->wild || (damage && damage != FTD_DAMAGE_UNCOMMITTED)) {
		position->has_flaws = true;
		position->flaw = batch->wild ? wild_flaw(batch) : batch->flaw;
		position->flaw_time = batch_has_times(batch) ? position->time : batch->time;
	}
	return position->epoch != epoch;
}
