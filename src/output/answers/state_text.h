/* The state for the screen: findings in sentences, then tables. It borrows all that it is given. */
#pragma once

#include "analysis/state.h"
#include "output/answers/printout.h"

void print_state(struct printout *printout, const struct state *state, const struct model *model);
