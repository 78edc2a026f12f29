/* Narrows a selection in time, reading only near the window's edges. */
#include "base/lines.h"
#include "ring/seek.h"
#include "stream/merge.h"

#define RECORDS_PER_PAGE_GUESS 48
#define ORDER_PROBES 256 /* pages, shared among the CPUs */

/* "12.5" in units of `scale`. `*decimals` counts the digits after the point. */
static bool take_scaled(struct span *text, uint64_t scale, uint64_t *value, size_t *decimals)
{
	uint64_t whole = 0;
	bool has_whole = take_number(text, 10, &whole);

	*decimals = 0;
	if (__builtin_mul_overflow(whole, scale, value))
		return false;
	if (!take_prefix(text, "."))
		return has_whole;
	for (; text->size && is_digit(text->data[0]); *text = span_after(*text, 1), ++*decimals) {
		scale /= 10;
		if (__builtin_add_overflow(*value, (uint64_t)(text->data[0] - '0') * scale, value))
			return false;
	}
	return has_whole || *decimals;
}

/* A time with up to six decimals is read off the text, so it stands for all that rounds to it. */
static bool parse_time(const struct facts *facts, const char *given, struct period *span,
                       struct ftd_error *error)
{
	struct span text = trim(span_of(given));
	size_t decimals;

	if (!take_scaled(&text, facts->clock_is_ns ? NS_PER_SECOND : 1, &span->first, &decimals) ||
	    (text.size && !(facts->clock_is_ns && span_is(text, "s"))) ||
	    (decimals && !facts->clock_is_ns))
		return error_set(error, FTD_ERR_USAGE,
		                 "'%s' is not a time; give %s, as the trace prints them", given,
		                 facts->clock_is_ns ? "seconds" : "whole counts");
	span->last = span->first;
	if (facts->clock_is_ns && decimals <= 6) {
		span->first -= MIN(span->first, 500);
		span->last += MIN(UINT64_MAX - span->last, 499);
	}
	return true;
}

/* Sets one of `*length` and `*records`, and leaves the other at UINT64_MAX. */
static bool parse_last(const struct facts *facts, const char *given, uint64_t *length,
                       uint64_t *records, struct ftd_error *error)
{
	static const struct {
		const char *name;
		uint64_t scale;
	} units[] = { { "ns", 1 },
		      { "us", 1000 },
		      { "ms", 1000000 },
		      { "s", NS_PER_SECOND },
		      { "m", 60 * NS_PER_SECOND },
		      { "min", 60 * NS_PER_SECOND },
		      { "h", 3600 * NS_PER_SECOND } };
	struct span text = span_of(given);
	uint64_t value;
	size_t decimals;

	if (take_number(&text, 10, &value) && !text.size) {
		*records = MIN(value, UINT64_MAX - 1);
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		text = span_of(given);
		if (!take_scaled(&text, units[i].scale, &value, &decimals) ||
		    !span_is(text, units[i].name))
			continue;
		*length = value;
		return facts->clock_is_ns ||
		       error_set(
			       error, FTD_ERR_USAGE,
			       "the %s clock does not count time; give --last a number of records",
			       facts->clock);
	}
	return error_set(
		error, FTD_ERR_USAGE,
		"'%s' is neither a length of time, like 2s or 50ms, nor a number of records",
		given);
}

/* Looks at every page if there are at most `most`, and else at a few, to keep a window cheap. */
static bool is_in_order(struct scanner *scanner, uint64_t most)
{
	uint64_t size = scanner->file->size, page_size = scanner->ring->machine->page_size;
	uint64_t pages = size / page_size, time = 0;
	uint64_t step = (pages <= most ? 1 : pages / (most / 16 + 1)) * page_size;
	struct stretch page;

	for (uint64_t at = 0; at < size && seek_probe(scanner, at, &page);
	     at = page.offset + step) {
		if (page.place < time)
			return false;
		time = page.place;
	}
	return !seek_last(scanner, size, &page) || page.place >= time;
}

/*
 * A clock that went far back, as some do after a suspend, would mislead the search for a time.
 * Pages spread over each file show that, and such a CPU is read whole.
 */
static bool find_disorder(struct ftd_selection *selection, struct ftd_error *error)
{
	const struct ftd_capture *capture = selection->capture;
	struct raw_io io = { 0 };

	for (size_t i = 0; i < cpu_count(capture); i++) {
		const struct raw_file *file = &cpu_at(capture, i)->pages;
		struct scanner scanner;

		scanner_init(&scanner, &capture->ring, file, &io, 0);
		selection->bounds[i].out_of_order =
			selection->bounds[i].end &&
			!is_in_order(&scanner, ORDER_PROBES / cpu_count(capture));
		scanner_free(&scanner);
	}
	raw_io_free(&io);
	return !io.error.code || error_copy(error, &io.error);
}

/* With `back` set, each CPU starts that many bytes before its end, not at the window's start. */
static bool set_bounds(struct ftd_selection *selection, uint64_t back, struct ftd_error *error)
{
	const struct ftd_capture *capture = selection->capture;
	struct raw_io io = { 0 };
	struct stretch page;

	selection->least_key = 0;
	for (size_t i = 0; i < cpu_count(capture); i++) {
		struct lane_bounds *bounds = &selection->bounds[i];
		const struct raw_file *file = &cpu_at(capture, i)->pages;
		struct scanner scanner;

		if (!bounds->end || bounds->out_of_order)
			continue;
		scanner_init(&scanner, &capture->ring, file, &io, 0);
		uint64_t end = seek_end(&scanner, selection->times.last);

		bounds->end = end < file->size ? end : UINT64_MAX;
		bounds->start = seek_start(&scanner, selection->times.first);
		if (back && end > bounds->start && end - bounds->start > back) {
			bounds->start = end - back;
			/* Up to this page's time, this CPU has records that we have left out. */
			if (seek_probe(&scanner, bounds->start, &page) ||
			    seek_last(&scanner, end, &page))
				selection->least_key =
					MAX(selection->least_key,
				            MIN(page.page.last_time, UINT64_MAX - 1) + 1);
		}
		scanner_free(&scanner);
	}
	raw_io_free(&io);
	return !io.error.code || error_copy(error, &io.error);
}

/* Counts the selection's records, up to `most`. With `skip`, notes all that it reads as skipped. */
static bool count_records(struct ftd_selection *selection, uint64_t most, bool skip,
                          uint64_t *count, struct ftd_error *error)
{
	CLEANUP(reader_cleanup)
	struct ftd_reader *reader = ftd_reader_new(selection->capture, selection, error);
	const struct ftd_record *record;

	for (*count = 0; reader && *count < most && (record = ftd_next(reader));) {
		*count += record->kind == FTD_RECORD_EVENT;
		selection->bounds[record->lane].skip += skip;
	}
	return reader && reader_check(reader, error);
}

/* Reads ever longer tails of the CPUs until they hold enough, then skips what is too many. */
static bool keep_last_records(struct ftd_selection *selection, uint64_t wanted,
                              struct ftd_error *error)
{
	uint64_t pages = MIN(wanted, UINT32_MAX) / RECORDS_PER_PAGE_GUESS + 3, count = 0;

	do {
		if (!set_bounds(selection, pages * selection->capture->facts->machine.page_size,
		                error) ||
		    !count_records(selection, UINT64_MAX, false, &count, error))
			return false;
		pages *= 4;
	} while (count <= wanted && selection->least_key);
	return count <= wanted || count_records(selection, count - wanted, true, &count, error);
}

bool select_window(struct ftd_selection *selection, const struct ftd_selection_options *options,
                   struct ftd_error *error)
{
	const struct facts *facts = selection->capture->facts;
	struct period since = { 0, 0 }, until = { 0, UINT64_MAX }, whole, common;
	struct period *times = &selection->times;
	uint64_t length = UINT64_MAX, records = UINT64_MAX;

	if ((options->since && !parse_time(facts, options->since, &since, error)) ||
	    (options->until && !parse_time(facts, options->until, &until, error)) ||
	    (options->last && !parse_last(facts, options->last, &length, &records, error)))
		return false;
	if (since.first > until.last)
		return error_set(error, FTD_ERR_USAGE, "--since %s is later than --until %s",
		                 options->since, options->until);
	*times = (struct period){ since.first, until.last };
	if (!options->since && !options->until && !options->last && !options->common_window)
		return true;
	if (!find_disorder(selection, error))
		return false;
	if (options->common_window || length != UINT64_MAX) {
		if (!find_time_spans(selection->capture, &whole, &common, error))
			return false;
		if (options->common_window)
			*times = (struct period){ MAX(times->first, common.first),
				                  MIN(times->last, common.last) };
		uint64_t end = MIN(whole.last, times->last);

		times->first = MAX(times->first, end - MIN(length, end));
	}
	return records == UINT64_MAX ? set_bounds(selection, 0, error)
	                             : keep_last_records(selection, records, error);
}
