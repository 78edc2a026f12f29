/* Times and lengths of time, as users write them or copy them from an output. */
#include <time.h>

#include "stream/index.h"
#include "stream/select/select.h"

#define DAY (86400 * NS_PER_SECOND)

/* "12.5" in units of `scale`. `*decimals` counts the digits after the point. */
static bool take_scaled(struct view *text, uint64_t scale, uint64_t *value, size_t *decimals)
{
	uint64_t whole = 0;
	bool has_whole = take_number(text, 10, &whole);

	*decimals = 0;
	if (__builtin_mul_overflow(whole, scale, value))
		return false;
	if (!take_prefix(text, "."))
		return has_whole;
	for (; text->size && is_digit(text->data[0]); *text = view_after(*text, 1), ++*decimals) {
		scale /= 10;
		if (__builtin_add_overflow(*value, (uint64_t)(text->data[0] - '0') * scale, value))
			return false;
	}
	return has_whole || *decimals;
}

/* A number with its unit, and nothing after it. */
static bool read_with_unit(struct view text, uint64_t *value)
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
	size_t decimals;

	FOR_EACH_ROW(row, units) {
		struct view rest = text;

		if (take_scaled(&rest, row->scale, value, &decimals) &&
		    view_is(trim(rest), row->name))
			return true;
	}
	return false;
}

bool parse_count(const char *given, uint64_t *count)
{
	struct view text = trim(view_of(given ? given : ""));

	return take_number(&text, 10, count) && !text.size;
}

bool parse_length(const struct ftd_capture *capture, const char *given, uint64_t *length,
                  struct ftd_error *error)
{
	const struct facts *facts = capture->facts;

	if (facts->durations_are_ns && !read_with_unit(trim(view_of(given)), length))
		return error_set(error, FTD_ERR_USAGE,
		                 "'%s' is not a length of time; write it like 2s or 50us", given);
	if (!facts->durations_are_ns && !parse_count(given, length))
		return error_set(error, FTD_ERR_USAGE,
		                 "the %s clock does not count time; give a plain number, not '%s'",
		                 facts->clock, given);
	return true;
}

/*
 * A time with up to six decimals is read off the text, so it stands for all that prints so. Lines
 * round to the microsecond, and a call graph cuts. Where that shows no times, it may be either.
 */
static struct period widen(const struct ftd_capture *capture, unsigned flags, uint64_t time,
                           size_t decimals)
{
	const unsigned showing = FTD_TEXT_GRAPH_COLUMNS | FTD_TEXT_FUNCGRAPH_ABSTIME | FTD_TEXT_NS |
	                         FTD_TEXT_RELATIVE | FTD_TEXT_WALL_CLOCK;
	bool is_graph = capture->is_call_graph && !(flags & FTD_TEXT_FIELDS);
	uint64_t below = is_graph && flags & showing ? 0 : 500, above = is_graph ? 999 : 499;

	if (decimals > 6)
		below = above = 0;
	return (struct period){ time - MIN(time, below), time + MIN(UINT64_MAX - time, above) };
}

/* Each tie holds up to the next, and the clocks drift between them, so all are asked. */
static struct period from_real_time(const struct facts *facts, struct period real)
{
	struct period times = facts->ties.count ? EMPTY_PERIOD : real;

	for (size_t i = 0; i < facts->ties.count; i++) {
		const struct clock_tie *tie = &facts->ties.items[i];
		uint64_t lead = tie->real_time - MIN(tie->trace_time, tie->real_time);
		uint64_t first = real.first - MIN(lead, real.first),
			 last = real.last - MIN(lead, real.last);
		uint64_t start = i ? tie->trace_time : 0;
		uint64_t end = i + 1 < facts->ties.count ? tie[1].trace_time - 1 : UINT64_MAX;

		if (first <= end)
			times.first = MIN(times.first, MAX(first, start));
		if (last >= start)
			times.last = MAX(times.last, MIN(last, end));
	}
	return times;
}

/* As --wall-clock prints it: 2026-10-01T12:00:00.000001Z. */
static bool read_date(const char *given, uint64_t *time, size_t *decimals)
{
	struct tm date = { 0 };
	const char *seconds = strptime(given, " %Y-%m-%dT%H:%M:", &date);
	struct view rest = trim(view_of(seconds ? seconds : ""));
	time_t minute = seconds ? timegm(&date) : -1;

	return minute >= 0 && (uint64_t)minute < INT64_MAX / NS_PER_SECOND &&
	       take_scaled(&rest, NS_PER_SECOND, time, decimals) &&
	       (!rest.size || view_is(rest, "Z")) &&
	       !__builtin_add_overflow(*time, (uint64_t)minute * NS_PER_SECOND, time);
}

static bool cpu_has_time(const struct cpu_index *index, struct source *source, uint64_t time)
{
	struct batch batch;

	for (size_t i = 0; i + 1 < index->segments.count; i++) {
		const struct segment *segment = &index->segments.items[i];

		if (!period_has(segment->times, time))
			continue;
		source->place = segment->bookmark;
		for (uint64_t at = segment->position.batches;
		     at < segment[1].position.batches && source_next(source, &batch); at++) {
			for (uint32_t j = 0; j < batch.count; j++) {
				if (batch.entries[j].time == time)
					return true;
			}
		}
	}
	return false;
}

/*
 * JSON and CSV give times as whole nanoseconds. A whole number is one of those if it is too large
 * to be seconds, or if as seconds it lies far past the end and a record has that very time.
 */
static bool is_nanoseconds(const struct ftd_capture *capture, uint64_t number, uint64_t origin,
                           bool *is_so, struct ftd_error *error)
{
	CLEANUP(raw_io_free) struct raw_io io = { 0 };

	*is_so = number > UINT64_MAX / NS_PER_SECOND;
	if (*is_so || number < DAY / NS_PER_SECOND || capture->contents.is_live)
		return true;
	if (!index_build(capture, error))
		return false;
	uint64_t end = capture->index->whole.last;

	if (number * NS_PER_SECOND - DAY <= end - MIN(origin, end))
		return true;
	for (size_t i = 0; !*is_so && i < lane_count(capture); i++) {
		CLEANUP(source_close)
		struct source *source = source_open(cpu_at(capture, i), &io, 0);

		*is_so = source && cpu_has_time(&capture->index->cpus[i], source, origin + number);
	}
	return error_check(&io.error, error);
}

/* A call graph prints even counts as if they were nanoseconds. */
static bool read_seconds(const struct ftd_capture *capture, unsigned flags, struct view text,
                         struct period *times)
{
	struct view rest = text;
	uint64_t time;
	size_t decimals;

	if (!capture->facts->clock_is_ns &&
	    !(capture->is_call_graph && memchr(text.data, '.', text.size)))
		return false;
	if (take_scaled(&rest, NS_PER_SECOND, &time, &decimals) &&
	    (!rest.size || view_is(rest, "s") || view_is(rest, ":")))
		*times = widen(capture, flags, time, decimals);
	else if (read_with_unit(text, &time))
		*times = (struct period){ time, time };
	else
		return false;
	return true;
}

static uint64_t from_origin(uint64_t origin, bool negative, uint64_t distance)
{
	return negative ? origin - MIN(distance, origin)
	                : origin + MIN(distance, UINT64_MAX - origin);
}

bool parse_time(const struct ftd_capture *capture, const char *given, unsigned text_flags,
                struct period *times, struct ftd_error *error)
{
	const struct facts *facts = capture->facts;
	struct view text = trim(view_of(given));
	bool negative = text_flags & FTD_TEXT_RELATIVE && take_prefix(&text, "-");
	uint64_t origin = 0, number;
	size_t decimals;

	if (read_date(given, &number, &decimals)) {
		*times = from_real_time(
			facts, widen(capture, text_flags | FTD_TEXT_WALL_CLOCK, number, decimals));
		return facts_check_real_time(facts, error);
	}
	text = trim(text);
	bool is_whole = parse_count(text.data, &number), is_exact = is_whole && !facts->clock_is_ns;

	if ((text_flags & FTD_TEXT_RELATIVE && !find_origin(capture, &origin, error)) ||
	    (is_whole && !is_exact && !is_nanoseconds(capture, number, origin, &is_exact, error)))
		return false;
	if (is_exact)
		*times = (struct period){ number, number };
	else if (!read_seconds(capture, text_flags, text, times))
		return error_set(error, FTD_ERR_USAGE,
		                 "'%s' is not a time; give %s, as the trace prints them", given,
		                 facts->clock_is_ns ? "seconds" : "whole counts");
	*times = (struct period){
		from_origin(origin, negative, negative ? times->last : times->first),
		from_origin(origin, negative, negative ? times->first : times->last)
	};
	return true;
}

/* That long before the end of the last epoch that has begun by the selection's end. */
static void keep_last_length(struct ftd_selection *selection, uint64_t length)
{
	const struct epoch_list *epochs = &selection->capture->index->epochs;
	const struct epoch *epoch = last_epoch(epochs);

	if (!epoch)
		return;
	while (epoch > epochs->items && epoch->times.first > selection->times.last)
		epoch--;
	uint64_t end = MIN(epoch->times.last, selection->times.last);

	selection->times.first = MAX(selection->times.first, end - MIN(length, end));
	selection->least = (struct moment){ MAX(selection->least.epoch, epoch->number),
		                            selection->times.first };
}

bool select_period(struct ftd_selection *selection, const struct ftd_selection_options *options,
                   struct ftd_error *error)
{
	const struct ftd_capture *capture = selection->capture;
	unsigned flags = (unsigned)options->text_flags;
	struct period since = ALL_TIME, until = ALL_TIME;
	uint64_t length = 0;
	bool has_length = options->last && !parse_count(options->last, &length);

	if (has_length && capture->facts->lacks_times)
		return error_set(error, FTD_ERR_USAGE,
		                 "the call graph has no times; give `.last` a number of records");
	if ((options->since && !parse_time(capture, options->since, flags, &since, error)) ||
	    (options->until && !parse_time(capture, options->until, flags, &until, error)) ||
	    (has_length && !parse_length(capture, options->last, &length, error)))
		return false;
	if (since.first > until.last)
		return error_set(error, FTD_ERR_USAGE, "`.since` %s is later than `.until` %s",
		                 options->since, options->until);
	selection->times = period_overlap(
		(struct period){ since.first, until.last },
		(struct period){ options->first_time,
	                         options->last_time ? options->last_time : UINT64_MAX });
	bool is_bounded = selection->times.first || selection->times.last != UINT64_MAX;

	/* A pipe is read as it arrives, unless its end has to be known. */
	selection->uses_index = options->last || options->common_window ||
	                        (is_bounded && !capture->contents.is_live);
	if (!selection->uses_index)
		return true;
	if (!index_build(capture, error))
		return false;
	if (options->common_window && !period_is_empty(capture->index->whole)) {
		selection->times = period_overlap(selection->times, capture->index->common);
		selection->least.epoch = last_epoch(&capture->index->epochs)->number;
	}
	if (has_length)
		keep_last_length(selection, length);
	return true;
}
