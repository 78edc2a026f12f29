/*
 * Runs of the clock. A clock that restarts, as some do after a suspend, does so on every CPU, but
 * a CPU that was idle or whose buffer wrapped has records in only some of the runs. So each CPU
 * counts its own, and they are then lined up by their times.
 */
#pragma once

#include "base/list.h"
#include "stream/course.h"

#define MAX_RUNS 64 /* in a list; past that, the last place holds the last run */

struct run {
	uint64_t number;
	struct period times;
};

/* In order of number. Its owner frees `items`. */
struct run_list {
	struct run *items;
	size_t count, capacity;
};

/* Widens the run of that number, or adds it. False if memory runs out. */
bool runs_add(struct run_list *runs, uint64_t number, struct period times);

/* Gives each of a CPU's runs the number of the run in `pattern` that it fits best. */
void runs_align(struct run_list *runs, const struct run_list *pattern);

static inline uint64_t run_number(const struct run_list *runs, uint64_t own_run)
{
	return own_run < runs->count && runs->count < MAX_RUNS ? runs->items[own_run].number
	                                                       : own_run;
}

/* NULL if there is none. */
static inline const struct run *last_run(const struct run_list *runs)
{
	return runs->count ? &runs->items[runs->count - 1] : NULL;
}
