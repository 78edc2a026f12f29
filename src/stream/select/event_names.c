#include "stream/select/event_names.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/bounds.h"
#include "base/lines.h"
#include "stream/select/pattern.h"

#define SEPARATORS ", \t\n"

static bool no_such_event(const struct catalog *catalog, struct view wanted,
                          struct ftd_error *error)
{
	struct suggestion suggestion = { .wanted = wanted };
	char name[2 * MAX_EVENT_NAME + 2];

	for (size_t i = 0; i < catalog->count; i++) {
		const struct ftd_event *event = &catalog->events[i];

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
static size_t mark_matching(const struct catalog *catalog, char *word, bool chosen, bool *marks)
{
	char *name = strpbrk(word, ":/");
	size_t count = 0;

	if (name)
		*name++ = '\0';
	for (size_t i = 0; i < catalog->count; i++) {
		const struct ftd_event *event = &catalog->events[i];

		if (name ? matches(word, event->system) && matches(name, event->name)
		         : matches(word, event->system) || matches(word, event->name)) {
			marks[i] = chosen;
			count++;
		}
	}
	return count;
}

bool mark_events(const struct catalog *catalog, const char *list, bool *events,
                 struct ftd_error *error)
{
	AUTO_FREE char *copy = strdup(list);
	char *rest;

	if (!list[strspn(list, SEPARATORS)])
		return error_set(error, FTD_ERR_USAGE,
		                 "the list of events is empty; write it like 'sched:*'");
	if (!copy)
		return error_no_memory(error);
	for (char *word = strtok_r(copy, SEPARATORS, &rest); word;
	     word = strtok_r(NULL, SEPARATORS, &rest)) {
		bool chosen = *word != '!';
		struct view wanted = { list + (word - copy) + !chosen, strlen(word) - !chosen };

		if (!mark_matching(catalog, word + !chosen, chosen, events))
			return no_such_event(catalog, wanted, error);
	}
	return true;
}

bool select_events(const struct catalog *catalog, const char *list, bool *events,
                   struct ftd_error *error)
{
	/* A list that opens by leaving something out starts from everything. */
	if (list[strspn(list, SEPARATORS)] != '!')
		memset(events, 0, catalog->count * sizeof(*events));
	return mark_events(catalog, list, events, error);
}

bool select_by_regex(const struct catalog *catalog, const char *pattern, bool *events,
                     struct ftd_error *error)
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
		any |= found;
	}
	if (regex.out_of_memory)
		return error_no_memory(error);
	if (!any)
		return no_such_event(catalog, view_of(pattern), error);
	return true;
}
