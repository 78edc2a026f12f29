#include "stream/select/select.h"

#include "base/lines.h"
#include "stream/select/event_names.h"
#include "stream/select/filter.h"
#include "stream/select/positions.h"
#include "stream/select/times.h"

/* `text` is like "0-3,8", or NULL for all. */
static bool parse_numbers(struct number_set *set, const char *text, const char *what,
                          struct ftd_error *error)
{
	struct view rest = view_of(text ? text : ""), item;
	bool ok = !text || *text;

	while (ok && take_until(&rest, ',', &item)) {
		struct number_range *range = LIST_ADD(&set->ranges);

		if (!range)
			return error_no_memory(error);
		ok = number_range_parse(range, trim(item));
	}
	if (!ok)
		return error_set(error, FTD_ERR_USAGE,
		                 "'%s' is not a list of %s; write it like 0-3,8", text, what);
	return true;
}

static bool select_cpus(struct ftd_selection *selection, const char *list, struct ftd_error *error)
{
	const struct ftd_capture *capture = selection->capture;
	struct number_set cpus = { 0 };

	selection->cpus =
		arena_alloc(&selection->arena, lane_count(capture) * sizeof(*selection->cpus));
	if (!selection->cpus)
		return error_no_memory(error);
	bool ok = parse_numbers(&cpus, list, "CPUs", error);

	for (size_t i = 0; ok && i < lane_count(capture); i++)
		selection->cpus[i].chosen = i == cpu_count(capture) ||
		                            number_set_has(&cpus, cpu_at(capture, i)->about.number);
	free(cpus.ranges.items);
	return ok;
}

static bool select_comms(struct ftd_selection *selection, const char *list, struct ftd_error *error)
{
	struct view rest = view_of(list ? list : ""), item;

	while (take_until(&rest, ',', &item)) {
		const char **slot = LIST_ADD(&selection->comms);

		if (!slot || !(*slot = arena_copy(&selection->arena, item)))
			return error_no_memory(error);
	}
	if (list && !selection->comms.count)
		return error_set(error, FTD_ERR_USAGE, "the list of task names is empty");
	return true;
}

/*
 * Applied to no events, the list leaves `named` those that it asks for. Applied to all events, it
 * leaves `allowed` those that it does not exclude.
 */
static bool choose_stacks(struct ftd_selection *selection,
                          const struct ftd_selection_options *options, struct ftd_error *error)
{
	const struct catalog *catalog = selection->capture->catalog;
	AUTO_FREE bool *named = calloc(2, catalog->count * sizeof(bool));

	selection->stacks = arena_alloc(&selection->arena, catalog->count);
	if (!named || !selection->stacks)
		return error_no_memory(error);
	bool *allowed = memset(named + catalog->count, true, catalog->count * sizeof(bool));

	if (options->events && !(mark_events(catalog, options->events, named, error) &&
	                         mark_events(catalog, options->events, allowed, error)))
		return false;
	for (size_t i = 0; i < catalog->count; i++)
		selection->stacks[i] = !allowed[i] ? STACK_EXCLUDED
		                       : selection->events[i] && (named[i] || options->match)
		                               ? STACK_NAMED
		                               : STACK_FOLLOWS;
	return true;
}

static bool select_by_name(struct ftd_selection *selection,
                           const struct ftd_selection_options *options, struct ftd_error *error)
{
	const struct catalog *catalog = selection->capture->catalog;

	if (!options->events && !options->match)
		return true;
	selection->events = arena_alloc(&selection->arena, catalog->count * sizeof(bool));
	if (!selection->events)
		return error_no_memory(error);
	memset(selection->events, true, catalog->count * sizeof(bool));
	return (!options->events ||
	        select_events(catalog, options->events, selection->events, error)) &&
	       (!options->match ||
	        select_by_regex(catalog, options->match, selection->events, error)) &&
	       choose_stacks(selection, options, error);
}

static bool select_by_filter(struct ftd_selection *selection, const char *where,
                             struct ftd_error *error)
{
	struct catalog *catalog = selection->capture->catalog;

	if (!where)
		return true;
	selection->where = arena_copy(&selection->arena, view_of(where));
	selection->seen = arena_alloc(&selection->arena, catalog->count * sizeof(*selection->seen));
	return selection->where && selection->seen
	               ? filter_check(catalog, selection->events, selection->where, error)
	               : error_no_memory(error);
}

bool selection_begin(struct ftd_selection *selection, const struct ftd_capture *capture,
                     const struct ftd_selection_options *options, struct ftd_error *error)
{
	selection->capture = capture;
	selection->limit = LAST_MOMENT;
	return select_cpus(selection, options->cpus, error) &&
	       parse_numbers(&selection->pids, options->pids, "pids", error) &&
	       select_comms(selection, options->comms, error) &&
	       select_by_name(selection, options, error) &&
	       select_by_filter(selection, options->where, error) &&
	       select_period(selection, options, error);
}

bool selection_finish(struct ftd_selection *selection, const struct ftd_selection_options *options,
                      struct ftd_error *error)
{
	uint64_t count;

	return (!parse_count(options->last, &count) || select_last(selection, count, error)) &&
	       (!(options->before || options->after) ||
	        select_context(selection, options->before, options->after, error));
}

void selection_free(struct ftd_selection *selection)
{
	free(selection->pids.ranges.items);
	free(selection->comms.items);
	record_bitmap_free(selection->chosen);
	record_bitmap_free(selection->matches);
	record_bitmap_free(selection->group_starts);
	arena_free(&selection->arena);
}
