/* A profile's stacks as flamegraph.pl and speedscope read them: "task;outer;inner WEIGHT". */
#pragma once

#include "analysis/profile/profile.h"
#include "output/answers/printout.h"

void print_folded(const struct profile *profile, enum evidence evidence, struct printout *printout);
