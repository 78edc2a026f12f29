/*
 * A CPU's counters, from per_cpu/cpuN/stats. They describe the main buffer, never the snapshot.
 * Each call reads them anew into the caller's struct.
 */
#pragma once

#include "save/live.h"

struct live_stats {
	char text[1024];
	uint64_t entries, bytes, lost;
	bool has_now, now_is_ns;
	uint64_t now; /* the trace clock, in its own units */
};

bool live_read_stats(int instance, uint32_t cpu, struct live_stats *stats);

/* No less than the bytes of pages that a CPU's buffer holds now, as far as the kernel tells. */
uint64_t live_bytes_waiting(const struct live *live, uint32_t cpu, bool snapshot);

/* No less than the bytes of pages in a CPU's buffer when it is full; UINT64_MAX if unknown. */
uint64_t live_capacity(const struct live *live, uint32_t cpu);
