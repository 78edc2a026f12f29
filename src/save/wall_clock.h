/*
 * Writes `wall_clock`, which ties the trace clock to real time. Each line is a pair of decimal
 * numbers: the trace clock in its own units, and CLOCK_REALTIME in nanoseconds at that moment.
 * Trace times rise from line to line, and a line that starts with '#' is a comment.
 * These borrow the job for the length of a call.
 */
#pragma once

#include <time.h>

#include "save/job.h"

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Adds a pair for the present moment. Failures are only warnings. */
void save_clock_pair(struct save_job *job);
