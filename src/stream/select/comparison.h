/* One comparison of a filter, as it is written, and what it means for the fields of one event. */
#pragma once

#include "event/expr/build.h"

enum relation {
	EQUAL,
	NOT_EQUAL,
	AT_MOST,
	AT_LEAST,
	LESS,
	GREATER,
	HAS_BITS,
	MATCHES,
	RELATIONS
};

struct comparison {
	struct span field, value;
	enum relation relation;
	bool quoted;
	bool in_function; /* field.function == name */
};

/*
 * Compiles it for the builder's event. NULL if the event lacks the field, or the field cannot be
 * compared in that way. Sets `*has_field` if the event has the field, and else leaves it alone.
 */
const struct node *comparison_bind(struct builder *builder, const struct comparison *comparison,
                                   bool *has_field);
/* Whether it needs the name of the record's task. */
bool comparison_reads_comm(const struct comparison *comparison, const struct ftd_event *event);
