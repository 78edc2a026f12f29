#include "stream/select/select.h"

/* "8" or "0-3". False if it is malformed. */
static bool parse_range(struct number_range *range, struct view text)
{
	if (!take_number(&text, 10, &range->first))
		return false;
	range->last = range->first;
	if (take_prefix(&text, "-") && !take_number(&text, 10, &range->last))
		return false;
	return !text.size && range->first <= range->last;
}

/* `text` is like "0-3,8", or NULL for all. */
static bool parse_numbers(struct number_set *set, const char *text, const char *what,
                          struct ftd_error *error)
{
	struct view rest = view_of(text ? text : ""), item = { 0 };
	struct number_range range;

	while (text && (take_until(&rest, ',', &item) || !set->ranges.count)) {
		if (!parse_range(&range, trim(item)))
			return error_set(error, FTD_ERR_USAGE,
			                 "'%s' is not a list of %s; write it like 0-3,8", text,
			                 what);
		if (!LIST_PUSH(&set->ranges, error, range))
			return false;
	}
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

	if (parse_count(options->last, &count) && !select_last(selection, count, error))
		return false;
	if (options->before || options->after)
		return select_context(selection, options->before, options->after, error);
	return true;
}
