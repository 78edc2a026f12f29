/* The records around each selected one in the merge, as grep's -A and -B give lines. */
#include "stream/merge.h"
#include "stream/occurrences.h"
#include "stream/select/select.h"

struct neighbour {
	uint64_t ordinal, time;
	size_t lane;
};

struct grep {
	struct ftd_selection *selection; /* `chosen` has the matches, and gains their context */
	uint64_t matches;                /* that are still to come */
	struct neighbour *ring;          /* the records that were passed over last */
	uint64_t passed;                 /* how many those are, since one was kept */
	uint32_t before, after, owed;
	bool has_kept;
};

/* Losses and damage pass by time alone, so the selection's period grows to cover its context. */
static bool keep(struct grep *grep, struct neighbour record, bool opens_group)
{
	struct ftd_selection *selection = grep->selection;

	selection->times =
		period_union(selection->times, (struct period){ record.time, record.time });
	return record_bitmap_add(selection->chosen, record.lane, record.ordinal) &&
	       (!opens_group ||
	        record_bitmap_add(selection->group_starts, record.lane, record.ordinal));
}

/* False if memory runs out. */
static bool consider(struct grep *grep, struct neighbour record)
{
	bool matches = record_bitmap_has(grep->selection->chosen, record.lane, record.ordinal);

	if (!matches && !grep->owed) {
		grep->ring[grep->passed++ % (grep->before + 1)] = record;
		return true;
	}
	bool opens_group = grep->has_kept && grep->passed > grep->before;

	grep->ring[grep->passed % (grep->before + 1)] = record;
	for (uint64_t i = grep->passed - MIN(grep->before, grep->passed); i <= grep->passed; i++) {
		if (!keep(grep, grep->ring[i % (grep->before + 1)], opens_group))
			return false;
		opens_group = false;
	}
	grep->matches -= matches;
	grep->owed = matches ? grep->after : grep->owed - 1;
	grep->passed = 0;
	grep->has_kept = true;
	return true;
}

static bool add_context(struct grep *grep, struct ftd_error *error)
{
	const struct ftd_selection *selection = grep->selection;
	const struct ftd_selection whole = { .capture = selection->capture,
		                             .cpus = selection->cpus,
		                             .settled = selection->chosen,
		                             .times = ALL_TIME,
		                             .limit = LAST_MOMENT };
	CLEANUP(merge_free) struct merge merge;

	if (!merge_init(&merge, selection->capture, &whole, LANES_UNNAMED, error))
		return false;
	for (struct lane *lane; (grep->matches || grep->owed) && (lane = merge_winner(&merge));
	     merge_advance(&merge, lane)) {
		if (lane->head.kind == FTD_RECORD_EVENT &&
		    !consider(grep, (struct neighbour){ lane_ordinal(lane), lane->head.time,
		                                        lane->head.lane }))
			return error_no_memory(error);
	}
	return merge_check(&merge, error);
}

bool select_context(struct ftd_selection *selection, uint32_t before, uint32_t after,
                    struct ftd_error *error)
{
	if (before > MAX_CONTEXT)
		return error_set(error, FTD_ERR_USAGE,
		                 "the limit is %d records of context before each", MAX_CONTEXT);
	AUTO_FREE struct neighbour *ring = calloc(before + 1, sizeof(*ring));
	struct record_bitmap *chosen = record_bitmap_new(selection);
	struct occurrences matches = { selection->capture, selection,
		                       selection->capture->contents.threads, .records = chosen };

	selection->group_starts = record_bitmap_new(selection);
	if (!ring || !chosen || !selection->group_starts)
		return error_no_memory(error);
	if (!occurrences_find(&matches, error))
		return false;
	selection_warn_of_filter(selection);
	/* From here on, the bitmap alone says which records are selected. */
	if (selection->least.epoch || selection->least.key)
		selection->times = EMPTY_PERIOD;
	for (size_t i = 0; i < lane_count(selection->capture); i++)
		selection->cpus[i].skip = 0;
	selection->least = FIRST_MOMENT;
	selection->events = NULL;
	selection->stacks = NULL;
	selection->where = NULL;
	selection->matches = NULL;
	selection->pids.ranges.count = selection->comms.count = 0;
	selection->settled = selection->chosen = chosen;
	struct grep grep = { selection, matches.count, ring, .before = before, .after = after };

	return add_context(&grep, error);
}
