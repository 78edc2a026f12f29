/*
 * The engine of spans. It reads a whole capture in time order, pairs records by a table of rules
 * (spans/kinds.c), and tells its watchers as each span begins and ends. It holds only what is open.
 *
 * Every span that begins also ends, inner ones first, and its fate says how: only FTD_SPAN_WHOLE is
 * a measurement. A span with the fate FTD_SPAN_NO_BEGIN ends without having begun.
 *
 * Its maker owns it and frees it before the capture, and it belongs to one thread. A span keeps its
 * address from the `begin` hook until the `end` hook returns, and its parents outlive it.
 */
#pragma once

#include "analysis/spans/kinds.h"
#include "stream/selection.h"

struct model;
struct span_filter;
struct spans;

struct spans_options {
	/* May be NULL. It hides nothing from the watchers, which ask spans_selects. */
	const struct ftd_selection *selection;
	unsigned threads; /* the most to read with, as in ftd_write_options */
	bool has_helpers; /* those threads are the caller's own, and call spans_read_ahead */
	bool keeps_ended; /* a span outlasts its `end` hook, until spans_reuse_ended */
};

/* A hook may be NULL. For `begin` and `end`, `record` is NULL if no record did that. */
struct span_watcher {
	uint32_t kinds;        /* FTD_SPAN_BIT values: the spans to hear of */
	bool wants_duplicates; /* of a system call that is traced both by name and raw: both spans
	                        */
	void *context;
	void (*begin)(void *context, const struct ftd_span *span, const struct ftd_record *record);
	void (*end)(void *context, const struct ftd_span *span, const struct ftd_record *record);
	/* Gets every record, loss and damage, once it has been paired. */
	void (*record)(void *context, const struct ftd_record *record);
	uint32_t skipped_kinds; /* but it need not get the records that begin and end these */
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
void spans_reuse_ended(struct spans *spans);
/* Reads some records for later. Any thread may call it at any time. False if there is no room. */
bool spans_read_ahead(struct spans *spans);
/* Whether the selection has the record that is being paired, or was last. */
bool spans_record_is_selected(struct spans *spans);
/* After spans_next has returned NULL: whether it only stopped at `until`. */
bool spans_has_more(const struct spans *spans);
/* The latest time of a record so far, in this epoch of the clock. */
uint64_t spans_time(const struct spans *spans);
/* False, with the error, if reading failed or memory ran out. */
bool spans_check(const struct spans *spans, struct ftd_error *error);
/* Ends what is still open, and checks. */
bool spans_finish(struct spans *spans, struct ftd_error *error);
double spans_progress(const struct spans *spans);

/* Ends what is in doubt, so that the model (spans/model.h) can be read as the state at `time`. */
void spans_settle(struct spans *spans, uint64_t time);
const struct model *spans_model(const struct spans *spans);
const struct span_filter *spans_filter(const struct spans *spans);

/* For the `end` hook: whether the selection has the span, as ftd_span_reader_new describes. */
bool spans_selects(const struct spans *spans, const struct ftd_span *span);
/* The same for an open span, but for its times. Its end may yet get it selected. */
bool spans_selects_so_far(const struct spans *spans, const struct ftd_span *span);
/* Writes the filter that passes the records with the same key as this one, which has been paired.
 */
void spans_key_filter(const struct spans *spans, const struct ftd_record *record, char *room,
                      size_t size);
/* A word for a watcher's own use, which starts as 0. Only one watcher of a kind may use it. */
static inline uint64_t *span_note(const struct ftd_span *span)
{
	return (uint64_t *)(span + 1);
}

/*
 * A function's name, or its address if it has none. It lasts as long as the engine. Calls are too
 * many to name as they come, so their `name` is "" and their `id` is to be looked up here.
 */
const char *spans_function_name(struct spans *spans, uint64_t address);
/* Fills in the `name` of a call and of its parents. False if memory runs out. */
bool spans_name_calls(struct spans *spans, const struct ftd_span *span);

/* Of the record that is being paired, or was last: its lane_ordinal(), and the call that it is in.
 */
uint64_t spans_ordinal(const struct spans *spans);
const struct ftd_span *spans_open_call(const struct spans *spans);
