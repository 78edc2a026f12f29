/*
 * One comparison of a filter, as it is written, and what it means for the fields of one event.
 * A number compares with the stored value, as in the kernel. A word compares with the field as it
 * prints. A comparison points into the filter's text, and what is compiled from it lies in the
 * builder's arena.
 */
#pragma once

#include "event/style/style.h"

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

/* What any record has, unless its event has a field of that name. */
#define TASK_NAMES "comm COMM common_comm"
#define CPU_NAMES "cpu CPU common_cpu"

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

/* comparison_tests.c: what C's operators cannot say. Each is a node that runs code of its own. */

/* Whether a field can be shown as `word`. `style` is NULL for the name of the record's task. */
const struct node *build_word_test(struct builder *builder, const struct field_style *style,
                                   struct view word, bool is_pattern);
/*
 * Whether a field's bitmap, or else `number`, equals the CPUs that follow "CPUS{" or has any of
 * them. NULL if there is neither, or the list is malformed.
 */
const struct node *build_cpu_test(struct builder *builder, const struct ftd_field *field,
                                  const struct node *number, struct view list, bool equals);
