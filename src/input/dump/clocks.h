/*
 * The kernel's clocks as they stood when it stopped. They are all read at that one moment, so they
 * tie each trace clock to real time. It is a plain value.
 */
#pragma once

#include "input/dump/walk.h"

enum clock_kind {
	CLOCK_KIND_REAL,
	CLOCK_KIND_MONOTONIC,
	CLOCK_KIND_RAW,
	CLOCK_KIND_BOOT,
	CLOCK_KIND_TAI,
	CLOCK_KIND_SCHEDULER, /* sched_clock_cpu(), which printk uses too */
	CLOCK_KIND_LOCAL,     /* sched_clock(), before that evens it out among CPUs */
	CLOCK_KINDS,
};

struct clocks {
	uint64_t now[CLOCK_KINDS]; /* in nanoseconds; 0 if unknown */
};

struct clocks clocks_read(struct walk *walk);
/* A wall_clock file for the trace clock of that name. Its data is NULL if there is no tie. */
struct view clocks_write_tie(struct walk *walk, const struct clocks *clocks, const char *name);
