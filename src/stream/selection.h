/* A selection, resolved against its capture. It does not change once it is made. */
#pragma once

#include "base/arena.h"
#include "input/capture.h"
#include "stream/record.h"

struct number_range {
	uint64_t first, last;
};

struct number_set {
	LIST(struct number_range) ranges; /* none: every number */
};

/* "8" or "0-3". False if it is malformed. */
bool number_range_parse(struct number_range *range, struct span text);

static inline bool number_set_has(const struct number_set *set, uint64_t number)
{
	for (size_t i = 0; i < set->ranges.count; i++) {
		if (number >= set->ranges.items[i].first && number <= set->ranges.items[i].last)
			return true;
	}
	return !set->ranges.count;
}

/* The part of one CPU's bytes that has to be read. */
struct lane_bounds {
	uint64_t start, end;
	uint64_t skip;     /* how many of the selected records from there to leave out */
	bool out_of_order; /* its pages cannot be searched by time */
};

struct ftd_selection {
	const struct ftd_capture *capture;
	struct arena arena;
	bool *events; /* by index; NULL for all */
	struct number_set pids;
	LIST(const char *) comms; /* patterns; none for all */
	const char *where;
	struct period times;
	uint64_t least_key;         /* of the merge; see struct lane */
	struct lane_bounds *bounds; /* for each CPU; a CPU that is not selected has an end of 0 */
};

/* Whether it chooses among the records of one event on one CPU, other than by time. */
static inline bool selection_picks_records(const struct ftd_selection *selection)
{
	return selection->where || selection->comms.count || selection->pids.ranges.count;
}

/* event_names.c: these fill `events`, which starts out all true, by clearing what is not chosen. */
bool select_events(const struct catalog *catalog, const char *list, bool *events,
                   struct ftd_error *error);
bool select_by_regex(const struct catalog *catalog, const char *pattern, bool *events,
                     struct ftd_error *error);

/* Keeps the name that is nearest to `wanted`, for "did you mean". */
struct suggestion {
	struct span wanted;
	char best[128];
	size_t distance;
};

void suggest(struct suggestion *suggestion, const char *name);

/* time_window.c: sets the times and the bounds. */
bool select_window(struct ftd_selection *selection, const struct ftd_selection_options *options,
                   struct ftd_error *error);
