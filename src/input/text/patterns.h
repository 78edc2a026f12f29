/*
 * What is known of an event from its name: its system, and for those that answers use, the ways in
 * which its line is spelled. The table is in known_events.c.
 *
 * A pattern reads like a print fmt. Each % takes a value, of the type that its letter has in
 * values.c. The field is named in braces, as in %{pid}d, or else by the word before it. Whatever
 * the line has after the pattern is read as name=value.
 */
#pragma once

#include "base/arena.h"
#include "input/text/values.h"

#define MAX_SPELLINGS 6

struct known_event {
	const char *system;
	const char *names; /* for fnmatch(), with its extensions */
	const char *spellings[MAX_SPELLINGS];
};

/* The first row that has a name is the one. */
extern const struct known_event known_events[];
extern const size_t known_event_count;
/* These come first in the table. Their lines do not name them. */
extern const size_t nameless_event_count;

/* A literal and then a value. The last of a pattern has no name, and no value. */
struct pattern_step {
	struct view literal, name;
	enum shown_type type;
};

struct patterns {
	const struct known_event *event;
	const struct pattern_step *spellings[MAX_SPELLINGS];
};

/* One for each known event, in the arena. NULL if memory runs out. */
const struct patterns *patterns_compile(struct arena *arena);
/* NULL if the table does not have the event. A name with a wildcard needs `body` to match too. */
const struct patterns *patterns_find(const struct patterns *all, const char *name,
                                     struct view body);
/* The spelling that fits, or NULL. Then `body` is what is left. It must have READ_SLACK. */
const struct pattern_step *patterns_match(const struct patterns *patterns, struct view *body,
                                          struct text_values *values);
/* Whether a body that does not match starts as it should, so that it was cut or garbled. */
bool patterns_begin(const struct patterns *patterns, struct view body);
