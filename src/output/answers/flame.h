/*
 * A profile's stacks as a flame graph: one SVG file that needs no other. Sleep often outweighs work
 * a hundredfold, so each has a panel and a scale of its own. The picture is whole without its
 * script, which adds zoom and search. No text from the trace is ever put in the script.
 */
#pragma once

#include "analysis/profile/profile.h"
#include "output/answers/printout.h"

void print_flame(const struct profile *profile, enum evidence evidence, struct printout *printout);
