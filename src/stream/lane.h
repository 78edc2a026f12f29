/*
 * A lane: one CPU's selected records in that CPU's own order, checked against their formats and
 * named, with losses and damage in place. It reads a source of its own, and holds one record at a
 * time, its head. lane_records.c gives the records, lane_marks.c what lies between them, and
 * lane_seek.c chooses what to read. The kernel's log may have a lane too.
 *
 * The lanes of one thread share a struct lanes, which borrows the capture and the selection and
 * must outlive them. A failure sticks there, and ends every lane.
 */
#pragma once

#include "stream/comm_lookup.h"
#include "stream/index.h"
#include "stream/record_filter.h"

struct lanes {
	const struct ftd_capture *capture;
	const struct ftd_selection *selection; /* may be NULL */
	struct raw_io io;
	struct record_filter filter;
	struct switch_fields switch_fields;
	bool big_endian;
	bool unnamed;         /* the caller has no use for task names */
	bool shows_gaps;      /* it wants silent gaps too, as marks of DAMAGE_GAP */
	bool repeats_console; /* and the log's messages that printk:console shows already */
	bool merged; /* lanes stop where a merge must choose: at a new epoch, and before they block
	              */
	uint64_t epoch; /* that the merge has reached */
};

/* False if memory runs out. On failure too, call lanes_free. */
bool lanes_init(struct lanes *lanes, const struct ftd_capture *capture,
                const struct ftd_selection *selection);
void lanes_free(struct lanes *lanes);
/* False, with the error, if reading has failed. */
bool lanes_check(const struct lanes *lanes, struct ftd_error *error);

enum lane_state {
	LANE_DONE,
	LANE_READY,   /* the head is set */
	LANE_PARKED,  /* its next record is in a later epoch */
	LANE_WAITING, /* for a pipe; nothing will come before its key */
};

/* What comes next, in this order, when no entry is left. */
enum lane_phase {
	PHASE_BATCH,
	PHASE_GAP,
	PHASE_EARLIER_FLAW,
	PHASE_EPOCH,
	PHASE_OVERWRITTEN,
	PHASE_WILD,
	PHASE_LOSS,
	PHASE_RECORDS,
	PHASE_FLAW,
	PHASE_DROPPED, /* these follow the last batch */
	PHASE_UNSAVED,
	PHASE_END,
};

struct lane {
	struct ftd_record head;
	uint64_t key; /* the head's place in the merge (cpu_position.h); KEY_PARKED or KEY_DONE if
	                 it has none */
	const struct entry *entry, *entries_end;
	uint64_t latest_key; /* that this batch may give: a wild one is held to its place */
	enum lane_state state;
	bool tests_records;   /* there is a selection or a seek's target */
	bool comm_is_settled; /* head.comm also serves the next record of the same pid */
	enum lane_phase phase;
	struct lanes *shared;
	struct source *source;
	struct batch batch;
	struct cpu_position before, position; /* before and after that batch */
	size_t next_gap;                      /* among the CPU's listed gaps */
	uint64_t first_drop; /* after this many records, any page may follow dropped ones */
	uint64_t epoch;      /* as the capture counts them */
	uint64_t parked_key;

	struct moment target; /* of a seek */
	uint64_t skip;
	uint64_t next_ordinal;         /* of the record that would adjoin the last one given */
	const struct segment *segment; /* the next to begin; NULL if the index is not used */
	struct filter_memory memory;
	struct comm_lookup lookup;
};

/* `company` is how many lanes will be read side by side, and so must share memory. Rewind next. */
void lane_init(struct lane *lane, struct lanes *shared, size_t index, size_t company);
void lane_free(struct lane *lane);
/* Starts again, at the first selected record at or after `target`. Then advance. */
void lane_seek(struct lane *lane, struct moment target);
/* Puts the next record in `head`. False at the end, after a failure, and where a merged lane stops.
 */
bool lane_advance(struct lane *lane);
/* Names the task in `head`, for a caller that asked for none. */
void lane_name_task(struct lane *lane);
/* Whether the CPU's counters say that another reader took records from before its first. */
bool lane_was_read_before(const struct lane *lane);

static inline void lane_rewind(struct lane *lane)
{
	lane_seek(lane, (struct moment){ 0 });
}

/* How many of the CPU's records, selected or not, come before the one in `head`. */
static inline uint64_t lane_ordinal(const struct lane *lane)
{
	return lane->before.entries + (uint64_t)(lane->entry - lane->batch.entries) - 1;
}

/* The head's time, or its batch's place if that time is wild. */
static inline uint64_t lane_time(const struct lane *lane)
{
	return lane->head.wild ? lane->batch.time : lane->head.time;
}

static inline struct moment lane_moment(const struct lane *lane)
{
	return (struct moment){ lane->epoch, lane->key };
}

/* How many of the CPU's bytes lie behind it. */
static inline uint64_t lane_offset(const struct lane *lane)
{
	return lane->batch.offset + lane->batch.size;
}
