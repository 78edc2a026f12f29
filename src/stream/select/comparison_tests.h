/*
 * The comparisons that C's operators cannot say: with a word or a pattern, and with a list of CPUs.
 * Each is a node in the builder's arena that runs code of its own.
 */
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

/* Whether a field can be shown as `word`. `field` is NULL for the name of the record's task. */
const struct node *build_word_test(struct builder *builder, const struct ftd_field *field,
                                   struct view word, bool is_pattern);
/*
 * Whether a number, or else the bitmap in `mask`, equals a list of CPUs or has any of them. NULL if
 * the list is malformed.
 */
const struct node *build_cpu_test(struct builder *builder, const struct node *number,
                                  const struct ftd_field *mask, struct view list, bool equals);
