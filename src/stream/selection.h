/*
 * A selection, resolved against its capture: the tests that lanes put to each record. select/ makes
 * it from the user's words. It does not change after that, so threads may share it. It borrows the
 * capture, and owns all else that it points to.
 */
#pragma once

#include "input/capture.h"
#include "stream/cpu_position.h"
#include "stream/record.h"

struct number_range {
	uint64_t first, last;
};

struct number_set {
	LIST(struct number_range) ranges; /* none: every number */
};

static inline bool number_set_has(const struct number_set *set, uint64_t number)
{
	for (size_t i = 0; i < set->ranges.count; i++) {
		if (number >= set->ranges.items[i].first && number <= set->ranges.items[i].last)
			return true;
	}
	return !set->ranges.count;
}

/*
 * A set of records, as a bit for each record of each lane. It serves selections that no test of one
 * record can decide, such as "the three before each match". A record is known by its lane and by
 * lane_ordinal(). A bitmap does not change once its selection is made.
 */
struct record_bitmap {
	struct record_bitmap *older; /* of the same selection */
	size_t lane_count;
	LIST(uint64_t) lanes[];
};

/* An empty set, which the selection owns; NULL if memory runs out. */
struct record_bitmap *record_bitmap_new(struct ftd_selection *selection);
/* In any order. False if memory runs out. */
bool record_bitmap_add(struct record_bitmap *bitmap, size_t lane, uint64_t ordinal);

static inline bool record_bitmap_has(const struct record_bitmap *bitmap, size_t lane,
                                     uint64_t ordinal)
{
	return ordinal / 64 < bitmap->lanes[lane].count &&
	       bitmap->lanes[lane].items[ordinal / 64] >> ordinal % 64 & 1;
}

/* For a bitmap that narrows a selection, where NULL stands for every record. */
static inline bool record_bitmap_allows(const struct record_bitmap *bitmap, size_t lane,
                                        uint64_t ordinal)
{
	return !bitmap || record_bitmap_has(bitmap, lane, ordinal);
}

struct cpu_choice {
	bool chosen;
	uint64_t skip; /* how many of its selected records and marks from `least` on to leave out */
};

/* A stack trace goes with the record that it follows, unless the list of events says otherwise. */
enum stack_choice {
	STACK_FOLLOWS,
	STACK_NAMED, /* it may also pass by itself */
	STACK_EXCLUDED,
};

struct ftd_selection {
	const struct ftd_capture *capture;
	struct arena arena;
	struct cpu_choice *cpus; /* by index */
	bool *events;            /* by index; NULL for all */
	uint8_t *stacks;         /* an enum stack_choice for each event; NULL if `events` is */
	struct number_set pids;
	LIST(const char *) comms; /* patterns; none for all */
	const char *where;
	atomic_bool *seen;       /* by index: the events that `where` has been put to */
	uint64_t least_duration; /* of spans; records cannot be selected by it */
	/* Where a least duration has pruned the calls, the same selection with it as a test of
	 * spans. */
	struct ftd_selection *for_spans;
	struct period times;
	struct moment least, limit;    /* in the merge; the limit is not included */
	bool uses_index;               /* to leave out what lies beyond those */
	struct record_bitmap *chosen;  /* if set, a record must also be among these */
	struct record_bitmap *matches; /* likewise, but a stack trace may follow one of these */
	const struct record_bitmap *settled; /* messages that pass though a record shows them too */
	struct record_bitmap *group_starts;  /* see opens_group in struct ftd_record; may be NULL */
	struct record_bitmap *bitmaps;       /* the newest of all that it owns */
};

void selection_free(struct ftd_selection *selection);
/* Once all is read: warns if the filter has a field that none of the selected records had. */
void selection_warn_of_filter(const struct ftd_selection *selection);
/* Whether a task of that name is selected. */
bool selection_has_comm(const struct ftd_selection *selection, const char *comm);

/* Whether it chooses among the records of one event on one CPU, other than by time. */
static inline bool selection_tests_records(const struct ftd_selection *selection)
{
	return selection->where || selection->chosen || selection->matches ||
	       selection->comms.count || selection->pids.ranges.count;
}

/* Whether it leaves out anything but whole CPUs. */
static inline bool selection_chooses_within_cpus(const struct ftd_selection *selection)
{
	return selection->events || selection_tests_records(selection) || selection->uses_index ||
	       selection->times.first || selection->times.last != UINT64_MAX;
}

/* `selection` may be NULL. */
static inline bool selection_has_cpu(const struct ftd_selection *selection, size_t index)
{
	return !selection || selection->cpus[index].chosen;
}
