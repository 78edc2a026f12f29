/*
 * What prints as <?...>: counts of the records that have one, and what a print fmt is seen to lack
 * before there is any record. Both are plain values.
 */
#pragma once

#include "event/program.h"

#define MAX_LACKS 32

/* Records, by the set of ftd_unknown values that each has. */
struct unknown_counts {
	uint64_t with[2 * FTD_UNKNOWN_OTHER];
};

void unknown_counts_add(struct unknown_counts *sum, const struct unknown_counts *more);
/* How many have that cause, among any others. */
uint64_t unknown_count(const struct unknown_counts *counts, enum ftd_unknown cause);
/* Adds them to the summary's. */
void unknown_summarize(const struct unknown_counts *counts, struct ftd_summary *summary);

/* The names point into the program. Those past the limit are left out. */
struct lacks {
	struct lack {
		struct view name;
		enum ftd_unknown cause;
	} items[MAX_LACKS];
	size_t count;
};

/* `program` may be NULL. */
struct lacks program_lacks(const struct program *program);
