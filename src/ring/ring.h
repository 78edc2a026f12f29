/*
 * Ring buffer pages as a source of records. Each page is a batch, and so is each range of bytes
 * that is no page, and each flaw that the container knows of.
 */
#pragma once

#include "contents/contents.h"
#include "ring/page.h"

/* Clocks step back a little, and CPUs idle for long. Beyond these, a time is not believed. */
#define MAX_STEP_BACK 1000000000ULL /* a second */
#define MAX_GAP (1ULL << 55)        /* a year */

static inline bool follows(uint64_t before, uint64_t after)
{
	return after >= before ? after - before < MAX_GAP : before - after <= MAX_STEP_BACK;
}

/* What all CPUs' pages have in common. */
struct ring {
	struct machine *machine;
	struct time_map time_map;
	struct id_set ids;
};

/*
 * Settles the ring's machine, and gives each CPU its kind of source. The machine comes in with what
 * the headers suggest, or 0. The options override the pages. `ring` must last as long as the CPUs.
 */
bool ring_attach_cpus(struct contents *contents, struct ring *ring,
                      const struct ftd_open_options *options, struct ftd_error *error);
