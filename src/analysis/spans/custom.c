#include "analysis/spans/custom.h"

#include "base/lines.h"
#include "base/suggest.h"
#include "stream/select/event_names.h"

static bool find_event(struct custom_side *side, const struct catalog *catalog, const char *name,
                       struct ftd_error *error)
{
	AUTO_FREE bool *chosen = calloc(catalog->count + 1, sizeof(*chosen));

	if (!chosen)
		return error_no_memory(error);
	if (!select_events(catalog, name, chosen, error))
		return false;
	for (size_t i = 0; i < catalog->count; i++) {
		const struct ftd_event *event = &catalog->events[i];

		if (chosen[i] && side->event)
			return error_set(error, FTD_ERR_USAGE,
			                 "'%s' matches both %s:%s and %s:%s; name one event", name,
			                 side->event->system, side->event->name, event->system,
			                 event->name);
		if (chosen[i])
			side->event = event;
	}
	return side->event ||
	       error_set(error, FTD_ERR_USAGE, "'%s' matches no event; name one", name);
}

static bool find_key(struct custom_side *side, struct view name, struct ftd_error *error)
{
	const struct layout *layout = event_layout(side->event);
	struct suggestion suggestion = { .wanted = name };

	side->key = layout_find(layout, name);
	if (!side->key && view_is(name, "pid"))
		side->key = layout_find(layout, view_of("common_pid"));
	if (side->key || view_is(name, "cpu") || view_is(name, "common_cpu"))
		return true;
	suggest(&suggestion, "cpu");
	for (size_t i = 0; i < layout->count; i++)
		suggest(&suggestion, layout->fields[i].name);
	return error_set(error, FTD_ERR_USAGE, "%s has no field '%.*s'; did you mean '%s'?",
	                 side->event->name, (int)name.size, name.data, suggestion.best);
}

static bool is_number(const struct custom_side *side)
{
	return !side->key || side->key->kind == FTD_FIELD_INTEGER;
}

bool custom_rule_parse(struct custom_rule *rule, const struct catalog *catalog, const char *begin,
                       const char *end, const char *key, struct ftd_error *error)
{
	struct view second = view_of(key ? key : "common_pid"), first = second;

	*rule = (struct custom_rule){ 0 };
	if (!begin || !end)
		return error_set(
			error, FTD_ERR_USAGE,
			"a kind of your own needs both " OPTION(begin) " and " OPTION(end));
	take_until(&second, '=', &first);
	if (!find_event(&rule->begin, catalog, begin, error) ||
	    !find_event(&rule->end, catalog, end, error) ||
	    !find_key(&rule->begin, trim(first), error) ||
	    !find_key(&rule->end, trim(second.size ? second : first), error))
		return false;
	return is_number(&rule->begin) == is_number(&rule->end) ||
	       error_set(error, FTD_ERR_USAGE,
	                 "the key '%s' compares a number with text, so nothing could pair", key);
}
