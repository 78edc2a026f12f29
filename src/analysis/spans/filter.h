/*
 * The engine reads every record, so a selection is applied afterwards, to records and to spans.
 * A filter borrows the selection, which may be NULL, and must not be moved.
 */
#pragma once

#include "base/bounds.h"
#include "stream/lane.h"

struct span_filter {
	const struct ftd_selection *selection;
	struct period period;               /* the times that the selection can have records at */
	bool tests_records;                 /* a span needs a record that passes */
	bool lacks_cpus, has_cpu[MAX_CPUS]; /* by number */
	/* Lanes that read with the selection, a little behind or ahead of those that read all. */
	struct lanes shared;
	struct lane *selected_lanes;
};

/* False if memory runs out. On failure too, call span_filter_free. */
bool span_filter_init(struct span_filter *filter, const struct ftd_capture *capture,
                      const struct ftd_selection *selection);
void span_filter_free(struct span_filter *filter);

/* Whether a record passes the selection's events and filter. Ask only if `tests_records`. */
bool span_filter_passes(struct span_filter *filter, const struct ftd_record *record,
                        uint64_t ordinal);
/* Whether a reader with the selection would give a record. Ask in each lane's order. */
bool span_filter_has_record(struct span_filter *filter, const struct ftd_record *record,
                            uint64_t ordinal);

static inline bool span_filter_has_cpu(const struct span_filter *filter, uint32_t number)
{
	return !filter->lacks_cpus || (number < MAX_CPUS && filter->has_cpu[number]);
}

static inline bool span_filter_has_task(const struct span_filter *filter, int32_t pid,
                                        const char *comm)
{
	return !filter->selection || (number_set_has(&filter->selection->pids, (uint32_t)pid) &&
	                              selection_has_comm(filter->selection, comm));
}
