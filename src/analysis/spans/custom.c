/*
 * The user's own kind of span: two rules that pair by key, made from the user's words. It reads the
 * catalog, and changes nothing but the model's rules for the two events, which the model owns.
 */
#include "analysis/spans/engine.h"
#include "stream/select/event_names.h"

/* NULL unless the name matches just one. */
static const struct ftd_event *find_event(const struct catalog *catalog, const char *name,
                                          struct ftd_error *error)
{
	AUTO_FREE bool *chosen = calloc(catalog->count + 1, sizeof(*chosen));
	const struct ftd_event *found = NULL;

	if (!chosen) {
		error_no_memory(error);
		return NULL;
	}
	if (!select_events(catalog, name, chosen, error))
		return NULL;
	for (size_t i = 0; i < catalog->count; i++) {
		const struct ftd_event *event = &catalog->events[i];

		if (chosen[i] && found) {
			error_set(error, FTD_ERR_USAGE,
			          "'%s' matches both %s:%s and %s:%s; name one event", name,
			          found->system, found->name, event->system, event->name);
			return NULL;
		}
		if (chosen[i])
			found = event;
	}
	if (!found)
		error_set(error, FTD_ERR_USAGE, "'%s' matches no event; name one", name);
	return found;
}

static bool ends_with_number(const struct span_key *key)
{
	const struct ftd_field *field = key->fields[key->count - 1];

	return !field || field->kind == FTD_FIELD_INTEGER;
}

/* Each part of the key is "FIELD", or "FIELD=FIELD" for one of each event. */
static bool parse_key(struct span_key *begin_key, const struct ftd_event *begin,
                      struct span_key *end_key, const struct ftd_event *end, const char *key,
                      struct ftd_error *error)
{
	struct view parts = view_of(key);

	do {
		struct view second = parts;

		take_until(&parts, ',', &second);
		struct view first = second;

		take_until(&second, '=', &first);
		if (!span_key_add(begin_key, begin, trim(first), error) ||
		    !span_key_add(end_key, end, trim(second.size ? second : first), error))
			return false;
		if (ends_with_number(begin_key) != ends_with_number(end_key))
			return error_set(
				error, FTD_ERR_USAGE,
				"the key '%s' compares a number with text, so nothing could pair",
				key);
	} while (parts.size);
	return true;
}

bool spans_add_custom(struct spans *spans, const char *begin, const char *end, const char *key,
                      struct ftd_error *error)
{
	static const struct span_rule sources[] = { { .effect = BEGINS }, { .effect = ENDS } };
	struct model *model = &spans->model;
	struct bound_rule *rules = model_alloc(model, ARRAY_SIZE(sources) * sizeof(*rules));
	const struct ftd_event *events[ARRAY_SIZE(sources)];

	if (!rules)
		return error_no_memory(error);
	if (!begin || !end)
		return error_set(error, FTD_ERR_USAGE,
		                 "a kind of your own needs both `.begin` and `.end`");
	/* If both are one event, a record must end the last span before it begins the next. */
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		events[i] = find_event(model->capture->catalog, i ? end : begin, error);
		if (!events[i])
			return false;
		rules[i] = (struct bound_rule){ .next = model->rules[events[i]->index].next,
			                        .kind = FTD_SPAN_CUSTOM,
			                        .source = &sources[i],
			                        .first_key = FTD_SPAN_CUSTOM };
		model->rules[events[i]->index].next = &rules[i];
	}
	return parse_key(&rules[0].key, events[0], &rules[1].key, events[1],
	                 key ? key : "common_pid", error);
}
