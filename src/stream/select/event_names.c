/* Choosing events by name. */
#include <fnmatch.h>

#include "stream/select/pattern.h"
#include "stream/select/select.h"

#define SEPARATORS ", \t\n"

static bool no_such_event(const struct catalog *catalog, struct view wanted,
                          struct ftd_error *error)
{
	struct suggestion suggestion = { .wanted = wanted };
	char name[2 * MAX_EVENT_NAME + 2];

	FOR_EACH_EVENT(event, catalog) {
		suggest(&suggestion, event->name);
		suggest(&suggestion, event->system);
		snprintf(name, sizeof(name), "%s:%s", event->system, event->name);
		suggest(&suggestion, name);
		snprintf(name, sizeof(name), "%s:*", event->system);
		suggest(&suggestion, name);
	}
	return error_set(
		error, FTD_ERR_USAGE,
		"no event matches '%.*s'; did you mean '%s'? 'ftdecode info --events' lists them",
		(int)wanted.size, wanted.data, suggestion.best);
}

static bool matches(const char *pattern, const char *name)
{
	return !*pattern || fnmatch(pattern, name, 0) == 0;
}

/* As in set_event, a word without a colon names an event or a whole system. */
static size_t mark_matching(const struct catalog *catalog, char *word, bool chosen, bool *events,
                            uint8_t *stacks)
{
	char *name = strpbrk(word, ":/");
	size_t count = 0;

	if (name)
		*name++ = '\0';
	for (size_t i = 0; i < catalog->count; i++) {
		const struct ftd_event *event = &catalog->events[i];

		if (name ? matches(word, event->system) && matches(name, event->name)
		         : matches(word, event->system) || matches(word, event->name)) {
			events[i] = chosen;
			if (stacks)
				stacks[i] = chosen ? STACK_NAMED : STACK_EXCLUDED;
			count++;
		}
	}
	return count;
}

bool select_events(const struct catalog *catalog, const char *list, bool *events, uint8_t *stacks,
                   struct ftd_error *error)
{
	AUTO_FREE char *copy = strdup(list);
	char *rest;

	if (!list[strspn(list, SEPARATORS)])
		return error_set(error, FTD_ERR_USAGE,
		                 "the list of events is empty; write it like 'sched:*'");
	if (!copy)
		return error_no_memory(error);
	/* A list that opens by leaving something out starts from everything. */
	if (list[strspn(list, SEPARATORS)] != '!')
		memset(events, 0, catalog->count * sizeof(*events));
	for (char *word = strtok_r(copy, SEPARATORS, &rest); word;
	     word = strtok_r(NULL, SEPARATORS, &rest)) {
		bool chosen = *word != '!';
		struct view wanted = { list + (word - copy) + !chosen, strlen(word) - !chosen };

		if (!mark_matching(catalog, word + !chosen, chosen, events, stacks))
			return no_such_event(catalog, wanted, error);
	}
	return true;
}

/* Clears those that do not match. */
static bool apply_regex(const struct catalog *catalog, const char *pattern, bool *events,
                        uint8_t *stacks, struct ftd_error *error)
{
	char text[2 * MAX_EVENT_NAME + 2];
	bool any = false;
	CLEANUP(pattern_free) struct pattern regex = { 0 };

	if (!pattern_compile(&regex, pattern, error))
		return false;
	for (size_t i = 0; i < catalog->count; i++) {
		const struct ftd_event *event = &catalog->events[i];

		snprintf(text, sizeof(text), "%s:%s", event->system, event->name);
		bool found = pattern_matches(&regex, view_of(event->name)) ||
		             (strchr(pattern, ':') && pattern_matches(&regex, view_of(text)));

		events[i] &= found;
		if (stacks[i] != STACK_EXCLUDED)
			stacks[i] = events[i] ? STACK_NAMED : STACK_FOLLOWS;
		any |= found;
	}
	if (regex.out_of_memory)
		return error_no_memory(error);
	if (!any)
		return no_such_event(catalog, view_of(pattern), error);
	return true;
}

bool select_by_name(struct ftd_selection *selection, const struct ftd_selection_options *options,
                    struct ftd_error *error)
{
	const struct catalog *catalog = selection->capture->catalog;

	if (!options->events && !options->match)
		return true;
	bool *events = selection->events = arena_alloc(&selection->arena, catalog->count);
	uint8_t *stacks = selection->stacks = arena_alloc(&selection->arena, catalog->count);

	if (!events || !stacks)
		return error_no_memory(error);
	memset(events, true, catalog->count);
	if (options->events && !select_events(catalog, options->events, events, stacks, error))
		return false;
	return !options->match || apply_regex(catalog, options->match, events, stacks, error);
}
