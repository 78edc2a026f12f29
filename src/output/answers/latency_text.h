/* Latency for the screen. These borrow sorted tallies, and append to the printout. */
#pragma once

#include "analysis/latency.h"
#include "output/answers/printout.h"

#define WORST_ON_SCREEN 3

/* `title` is what was asked for. */
void print_latency(struct printout *printout, struct latency *latency, const char *title);
/* A line for each kind. */
void print_latency_overview(struct printout *printout, struct latency *latencies, size_t count);

/* "ENOENT", or "errno 999". */
struct figure figure_error(const struct printout *printout, int number);
