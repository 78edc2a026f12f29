/* Telling pages from other bytes, and finding the next one after a tear. */
#pragma once

#include <pthread.h>

#include "ring/window.h"

/* Clocks step back a little, and CPUs idle for long. Beyond these, a time is not believed. */
#define MAX_STEP_BACK 1000000000ULL /* a second */
#define MAX_GAP (1ULL << 55)        /* a year */

static inline bool follows(uint64_t before, uint64_t after)
{
	return after >= before ? after - before < MAX_GAP : before - after <= MAX_STEP_BACK;
}

#define MEMO_SEARCHES 32

/*
 * The long searches that one CPU's scanners have made, so that a mass of garbage is searched once
 * however often it is read. It is shared among threads, and a zeroed one is empty.
 */
struct search_memo {
	pthread_mutex_t lock;
	size_t count;
	struct search {
		uint64_t question[8]; /* all that the answer depends on */
		uint64_t found, walked, unsure_end;
	} * searches; /* room for MEMO_SEARCHES; NULL if the file is too short to need any */
};

#define LONG_SEARCH (256U << 10)

/* Where a page is expected, one good sign is enough. */
bool is_expected_page(const struct scanner *scanner, const struct scanned *found);

/*
 * The first page with data or a loss in [from, limit), or `limit`. Pages are expected at whole
 * pages' distance from `base`. A page that is only likely counts from `likely_from` on, and gives
 * way to a sure one that it would overlap.
 */
uint64_t search_pages(struct scanner *scanner, uint64_t base, uint64_t from, uint64_t likely_from,
                      uint64_t limit);
/* Likewise, up to the end of the file. */
uint64_t find_page(struct scanner *scanner, uint64_t base, uint64_t from);
