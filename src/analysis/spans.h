/*
 * The engine of spans. It reads a whole capture in time order, pairs records by a table of rules
 * (spans/kinds.c), and tells its watchers as each span begins and ends. It holds only what is open.
 *
 * Every span that begins also ends, inner ones first, and its fate says how: only FTD_SPAN_WHOLE is
 * a measurement. A span with the fate FTD_SPAN_NO_BEGIN ends without having begun.
 *
 * Its maker owns it and frees it before the capture, and it belongs to one thread. A span keeps its
 * address from the `begin` hook until the `end` hook returns, and its parents outlive it. A sleep
 * may not: see MAX_FULL_TASKS.
 */
#pragma once

#include "analysis/spans/model.h"
#include "analysis/spans/read_ahead.h"

/* The engine reads every record, so a selection is applied afterwards, to records and to spans. */
struct span_filter {
	const struct ftd_selection *selection; /* borrowed; may be NULL */
	struct period period;               /* the times that the selection can have records at */
	bool tests_records;                 /* a span needs a record that passes */
	bool lacks_cpus, has_cpu[MAX_CPUS]; /* by number */
	/* Lanes that read with the selection, a little behind or ahead of those that read all. */
	struct lanes shared;
	struct lane *selected_lanes;
};

/* Watchers may read all of it. */
struct spans {
	struct model model;
	struct span_filter filter;
	struct read_ahead ahead;
	const struct queued_record *given; /* the record that is being paired, or was last */
	bool has_more; /* after spans_next has returned NULL: it only stopped at `until` */
	uint64_t epoch;
	struct lane_watch *watches; /* by lane */
};

struct spans_options {
	/* May be NULL. It hides nothing from the watchers, which ask spans_selects. */
	const struct ftd_selection *selection;
	unsigned threads; /* the most to read with, as in ftd_write_options */
	bool has_helpers; /* those threads are the caller's own, and call read_ahead_help */
};

struct spans *spans_new(const struct ftd_capture *capture, const struct spans_options *options,
                        struct ftd_error *error);
/* Adds a copy of a watcher, before the first record. Any number of them can share the pass. */
bool spans_watch(struct spans *spans, const struct span_watcher *watcher, struct ftd_error *error);
/* Takes the variable, so that it serves as a cleanup function. It may hold NULL. */
void spans_free(struct spans **variable);
/* Sets the rule of FTD_SPAN_CUSTOM, before the first record. The arguments are the user's. */
bool spans_add_custom(struct spans *spans, const char *begin, const char *end, const char *key,
                      struct ftd_error *error);

/*
 * Pairs the next record, loss or damage, selected or not, and returns it once the hooks have run.
 * It lasts until the next call. NULL at the end, after a failure, and if it is later than `until`.
 */
const struct ftd_record *spans_next(struct spans *spans, uint64_t until);
/* False, with the error, if reading failed or memory ran out. */
bool spans_check(const struct spans *spans, struct ftd_error *error);
/* Ends what is still open, and checks. */
bool spans_finish(struct spans *spans, struct ftd_error *error);
/* Ends what is in doubt, so that the model can be read as the state at `time`. */
void spans_settle(struct spans *spans, uint64_t time);

/* The latest time of a record so far, in this epoch of the clock. */
uint64_t spans_time(const struct spans *spans);

/* ---- The selection (filter.c) ---- */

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

/* Whether the selection has an open span, but for its times. Its end may yet get it selected. */
static inline bool spans_selects_so_far(const struct spans *spans, const struct ftd_span *span)
{
	const struct span_filter *filter = &spans->filter;

	return !filter->selection || (spans->epoch >= filter->selection->least.epoch &&
	                              spans->epoch <= filter->selection->limit.epoch &&
	                              (!filter->tests_records || as_open(span)->passes) &&
	                              span_filter_has_cpu(filter, span->cpu) &&
	                              span_filter_has_task(filter, span->pid, span->comm));
}

/* For the `end` hook: whether the selection has the span, as ftd_span_reader_new describes. */
static inline bool spans_selects(const struct spans *spans, const struct ftd_span *span)
{
	const struct span_filter *filter = &spans->filter;

	return !filter->selection ||
	       (span->start <= filter->period.last && span->end >= filter->period.first &&
	        span->duration >= filter->selection->least_duration &&
	        spans_selects_so_far(spans, span));
}

/* Whether the selection has the record that is being paired, or was last. */
bool spans_record_is_selected(struct spans *spans);
