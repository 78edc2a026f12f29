/* The user's own kind of span: two rules that pair by key, made from the user's words. */
#include "analysis/spans/engine.h"
#include "base/lines.h"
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
static bool parse_key(struct spans *spans, const struct ftd_event *begin,
                      const struct ftd_event *end, const char *key, struct ftd_error *error)
{
	struct span_key *begin_key = &spans->custom_begin.key, *end_key = &spans->custom_end.key;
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

static void attach(struct spans *spans, struct bound_rule *rule, const struct ftd_event *event,
                   enum action action)
{
	static const struct span_rule plain;

	rule->action = action;
	rule->first_key = rule->kind = FTD_SPAN_CUSTOM;
	rule->source = &plain;
	rule->next = spans->rules[event->index].next;
	spans->rules[event->index].next = rule;
}

bool spans_add_custom(struct spans *spans, const char *begin, const char *end, const char *key,
                      struct ftd_error *error)
{
	const struct catalog *catalog = spans->model.capture->catalog;

	if (!begin || !end)
		return error_set(error, FTD_ERR_USAGE,
		                 "a kind of your own needs both `.begin` and `.end`");
	const struct ftd_event *first = find_event(catalog, begin, error);
	const struct ftd_event *last = first ? find_event(catalog, end, error) : NULL;

	if (!last || !parse_key(spans, first, last, key ? key : "common_pid", error))
		return false;
	/* If both are one event, a record must end the last span before it begins the next. */
	attach(spans, &spans->custom_begin, first, ACT_BEGIN);
	attach(spans, &spans->custom_end, last, ACT_END);
	return true;
}
