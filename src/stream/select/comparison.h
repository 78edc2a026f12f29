/*
 * One comparison of a filter, as it is written, and what it means for the fields of one event.
 * A number compares with the stored value, as in the kernel. A word compares with the field as it
 * prints. A comparison points into the filter's text, and what is compiled from it lies in the
 * builder's arena.
 */
#pragma once

#include "event/style/style.h"

/* What any record has, unless its event has a field of that name. */
#define TASK_NAMES "comm COMM common_comm"
#define CPU_NAMES "cpu CPU common_cpu"

struct comparison {
	struct view field, value;
	const char *relation; /* as it is written */
	enum op op;           /* OP_TEST for a pattern */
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
