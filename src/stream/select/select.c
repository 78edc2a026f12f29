#include "stream/selection.h"

#include "base/lines.h"
#include "stream/select/filter.h"

bool number_range_parse(struct number_range *range, struct span text)
{
	if (!take_number(&text, 10, &range->first))
		return false;
	range->last = range->first;
	if (take_prefix(&text, "-") && !take_number(&text, 10, &range->last))
		return false;
	return !text.size && range->first <= range->last;
}

/* "0-3,8". False if it is malformed, or memory runs out. */
static bool number_set_parse(struct number_set *set, struct span text)
{
	struct span item;

	while (take_until(&text, ',', &item)) {
		struct number_range *range = LIST_ADD(&set->ranges);

		if (!range || !number_range_parse(range, trim(item)))
			return false;
	}
	return set->ranges.count;
}

static bool parse_numbers(struct number_set *set, const char *text, const char *what,
                          struct ftd_error *error)
{
	return !text || number_set_parse(set, span_of(text)) ||
	       error_set(error, FTD_ERR_USAGE, "'%s' is not a list of %s; write it like 0-3,8",
	                 text, what);
}

static bool select_cpus(struct ftd_selection *selection, const char *list, struct ftd_error *error)
{
	const struct ftd_capture *capture = selection->capture;
	struct number_set cpus = { 0 };

	selection->bounds =
		arena_alloc(&selection->arena, cpu_count(capture) * sizeof(*selection->bounds));
	bool ok = selection->bounds ? parse_numbers(&cpus, list, "CPUs", error)
	                            : error_no_memory(error);

	for (size_t i = 0; ok && selection->bounds && i < cpu_count(capture); i++) {
		if (number_set_has(&cpus, cpu_at(capture, i)->about.number))
			selection->bounds[i].end = UINT64_MAX;
	}
	free(cpus.ranges.items);
	return ok;
}

static bool select_comms(struct ftd_selection *selection, const char *list, struct ftd_error *error)
{
	struct span rest = span_of(list ? list : ""), item;

	while (take_until(&rest, ',', &item)) {
		const char **slot = LIST_ADD(&selection->comms);

		if (!slot || !(*slot = arena_copy(&selection->arena, item)))
			return error_no_memory(error);
	}
	return !list || selection->comms.count ||
	       error_set(error, FTD_ERR_USAGE, "the list of task names is empty");
}

static bool select_by_event(struct ftd_selection *selection,
                            const struct ftd_selection_options *options, struct ftd_error *error)
{
	struct catalog *catalog = selection->capture->catalog;

	if (options->events || options->match) {
		selection->events = arena_alloc(&selection->arena, catalog->count * sizeof(bool));
		if (!selection->events)
			return error_no_memory(error);
		memset(selection->events, true, catalog->count * sizeof(bool));
	}
	if ((options->events &&
	     !select_events(catalog, options->events, selection->events, error)) ||
	    (options->match && !select_by_regex(catalog, options->match, selection->events, error)))
		return false;
	if (!options->where)
		return true;
	selection->where = arena_copy(&selection->arena, span_of(options->where));
	return selection->where ? filter_check(catalog, selection->events, selection->where, error)
	                        : error_no_memory(error);
}

struct ftd_selection *ftd_selection_new(const struct ftd_capture *capture,
                                        const struct ftd_selection_options *options,
                                        struct ftd_error *error)
{
	struct ftd_selection_options known = { .size = sizeof(known) };
	struct ftd_selection *selection = calloc(1, sizeof(*selection));

	if (!selection) {
		error_no_memory(error);
		return NULL;
	}
	copy_sized(&known, options);
	selection->capture = capture;
	if (select_cpus(selection, known.cpus, error) &&
	    parse_numbers(&selection->pids, known.pids, "pids", error) &&
	    select_comms(selection, known.comms, error) &&
	    select_by_event(selection, &known, error) && select_window(selection, &known, error))
		return selection;
	ftd_selection_free(selection);
	return NULL;
}

void ftd_selection_free(struct ftd_selection *selection)
{
	if (!selection)
		return;
	free(selection->pids.ranges.items);
	free(selection->comms.items);
	arena_free(&selection->arena);
	free(selection);
}
