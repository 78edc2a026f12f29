/* The state for the screen: findings in sentences, then tables. It borrows all that it is given. */
#pragma once

#include "analysis/state.h"
#include "output/answers/printout.h"

void print_state(struct printout *printout, const struct state *state, const struct model *model);

/* The names of a span and of those around it, the outermost first, and at most `most` of them. */
void put_nested_names(struct text *out, const struct ftd_span *span, const char *separator,
                      size_t most);
