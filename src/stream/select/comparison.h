/*
 * One comparison of a filter, as it is written, and what it means for the fields of one event.
 * A number compares with the stored value, as in the kernel. A word compares with the field as it
 * prints. A comparison points into the filter's text, and what is compiled from it lies in the
 * builder's arena.
 */
#pragma once

#include "stream/select/comparison_tests.h"

struct comparison {
	struct view field, value;
	enum relation relation;
	bool quoted;
	bool in_function; /* field.function == name */
	bool user_string; /* field.ustring */
};

/* Whether the event has what `name` stands for: a field, or the CPU or task of any record. */
bool comparison_finds(const struct ftd_event *event, struct view name);
/*
 * Compiles it for the builder's event. NULL if the event lacks the field, or the field cannot be
 * compared in that way.
 */
const struct node *comparison_bind(struct builder *builder, const struct comparison *comparison);
/* Whether it needs the name of the record's task. */
bool comparison_reads_comm(const struct comparison *comparison, const struct ftd_event *event);
