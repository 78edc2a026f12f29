/*
 * Finds the last N records without reading what lies well before them.
 * It counts backwards in ever longer bands, each between two moments of the merge, until they hold
 * enough. Then it reads the earliest band again, and notes for each CPU how much of it to skip.
 */
#include "stream/merge.h"
#include "stream/select/select.h"

#define LEAST_BANDS 8 /* a band holds at most this share, so reading it again costs little */

/* A place where a band can begin, and about how many records that adds to it. */
struct edge {
	struct moment start;
	uint64_t records;
};

typedef LIST(struct edge) edge_list;

static int latest_first(const void *left, const void *right)
{
	struct moment a = ((const struct edge *)left)->start,
		      b = ((const struct edge *)right)->start;

	return is_before(a, b) - is_before(b, a);
}

static bool list_edges(const struct ftd_selection *selection, edge_list *edges,
                       struct ftd_error *error)
{
	const struct index *index = selection->capture->index;

	for (size_t cpu = 0; cpu < index->count; cpu++) {
		const struct cpu_index *own = &index->cpus[cpu];

		for (size_t i = 0; selection->cpus[cpu].chosen && i + 1 < own->segments.count;
		     i++) {
			const struct segment *segment = &own->segments.items[i];
			uint64_t records = segment[1].position.entries - segment->position.entries;

			if (period_is_empty(period_overlap(segment->times, selection->times)))
				continue;
			if (!LIST_PUSH(
				    edges, error,
				    (struct edge){ segment_start(index, cpu, segment), records }))
				return false;
		}
	}
	LIST_SORT(edges, latest_first);
	return true;
}

/* Counts the selection's records, up to `most`. With `skip`, notes all that it reads as skipped. */
static bool count_records(struct ftd_selection *selection, uint64_t most, bool skip,
                          uint64_t *count, struct ftd_error *error)
{
	CLEANUP(merge_free) struct merge merge;
	struct lane *lane;

	if (!merge_init(&merge, selection->capture, selection, LANES_UNNAMED, error))
		return false;
	for (*count = 0; *count < most && (lane = merge_winner(&merge));
	     merge_advance(&merge, lane)) {
		bool is_event = lane->head.kind == FTD_RECORD_EVENT;

		if (is_event && lane->memory.only_follows)
			continue; /* a stack trace that goes with its record */
		*count += is_event;
		selection->cpus[lane->head.lane].skip += skip;
	}
	return merge_check(&merge, error);
}

static bool count_back(struct ftd_selection *selection, const edge_list *edges, uint64_t wanted,
                       struct ftd_error *error)
{
	const struct moment floor = selection->least;
	uint64_t records = 0, found = 0, size = wanted + 1, count;

	FOR_EACH(const struct edge, edge, edges)
		records += edge->records;
	if (records <= wanted)
		return true;
	for (size_t next = 0;; size *= 4, selection->limit = selection->least) {
		size = MIN(size, records / LEAST_BANDS + 1);
		for (uint64_t taken = 0; next < edges->count && taken < size;)
			taken += edges->items[next++].records;
		bool is_earliest =
			next == edges->count || !is_before(floor, edges->items[next - 1].start);

		selection->least = is_earliest ? floor : edges->items[next - 1].start;
		if (!count_records(selection, UINT64_MAX, false, &count, error))
			return false;
		found += count;
		if (found > wanted)
			return count_records(selection, found - wanted, true, &count, error);
		if (is_earliest)
			return true;
	}
}

bool select_last(struct ftd_selection *selection, uint64_t wanted, struct ftd_error *error)
{
	edge_list edges = { 0 };
	bool ok = list_edges(selection, &edges, error) &&
	          count_back(selection, &edges, wanted, error);

	selection->limit = LAST_MOMENT;
	free(edges.items);
	return ok;
}
