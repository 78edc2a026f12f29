/*
 * The user's own kind of span: two rules that pair by key, made from the user's words. It reads the
 * catalog, and changes nothing but the model's rules for the two events, which the model owns.
 */
#include "analysis/spans/engine.h"
#include "stream/select/select.h"

/* One of the two rules. Its spans are named for their key: a "{}" for each of its fields. */
struct custom_rule {
	const struct ftd_event *event;
	struct span_rule source;
	struct bound_rule bound;
	char name[MAX_KEY_FIELDS * sizeof("{}")];
};

/* The name must match just one. */
static bool find_event(const struct catalog *catalog, const char *name,
                       const struct ftd_event **found, struct ftd_error *error)
{
	AUTO_FREE bool *chosen = calloc(catalog->count + 1, sizeof(*chosen));

	if (!chosen)
		return error_no_memory(error);
	if (!select_events(catalog, name, chosen, NULL, error))
		return false;
	for (size_t i = 0; i < catalog->count; i++) {
		const struct ftd_event *event = &catalog->events[i];

		if (chosen[i] && *found)
			return error_set(error, FTD_ERR_USAGE,
			                 "'%s' matches both %s:%s and %s:%s; name one event", name,
			                 (*found)->system, (*found)->name, event->system,
			                 event->name);
		if (chosen[i])
			*found = event;
	}
	if (!*found)
		return error_set(error, FTD_ERR_USAGE, "'%s' matches no event; name one", name);
	return true;
}

static bool ends_with_number(const struct span_key *key)
{
	const struct ftd_field *field = key->fields[key->count - 1];

	return !field || field->kind == FTD_FIELD_INTEGER;
}

/* Each part of the key is "FIELD", or "FIELD=FIELD" for one of each event. */
static bool parse_key(struct custom_rule *begin, struct custom_rule *end, const char *key,
                      struct ftd_error *error)
{
	struct view parts = view_of(key);

	do {
		struct view second = parts;

		take_until(&parts, ',', &second);
		struct view first = second;

		take_until(&second, '=', &first);
		if (!span_key_add(&begin->bound.key, begin->event, trim(first), error) ||
		    !span_key_add(&end->bound.key, end->event, trim(second.size ? second : first),
		                  error))
			return false;
		if (ends_with_number(&begin->bound.key) != ends_with_number(&end->bound.key))
			return error_set(
				error, FTD_ERR_USAGE,
				"the key '%s' compares a number with text, so nothing could pair",
				key);
	} while (parts.size);
	return true;
}

static void attach(struct model *model, struct custom_rule *rule, enum rule_effect effect)
{
	struct bound_rule *first = &model->rules[rule->event->index];

	for (size_t i = 0; i < rule->bound.key.count; i++)
		strcat(rule->name, i ? " {}" : "{}");
	rule->source = (struct span_rule){ .effect = effect, .name = rule->name };
	rule->bound.source = &rule->source;
	rule->bound.first_key = rule->bound.kind = FTD_SPAN_CUSTOM;
	rule->bound.name_fields = rule->bound.key;
	rule->bound.next = first->next;
	first->next = &rule->bound;
}

bool spans_add_custom(struct spans *spans, const char *begin, const char *end, const char *key,
                      struct ftd_error *error)
{
	const struct catalog *catalog = spans->model.capture->catalog;
	struct custom_rule *rules = model_alloc(&spans->model, 2 * sizeof(*rules));

	if (!rules)
		return error_no_memory(error);
	if (!begin || !end)
		return error_set(error, FTD_ERR_USAGE,
		                 "a kind of your own needs both `.begin` and `.end`");
	if (!find_event(catalog, begin, &rules[0].event, error) ||
	    !find_event(catalog, end, &rules[1].event, error) ||
	    !parse_key(&rules[0], &rules[1], key ? key : "common_pid", error))
		return false;
	/* If both are one event, a record must end the last span before it begins the next. */
	attach(&spans->model, &rules[0], BEGINS);
	attach(&spans->model, &rules[1], ENDS);
	return true;
}
