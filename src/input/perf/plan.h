/*
 * How to read each CPU's samples in order of time, without holding them all.
 *
 * perf empties its rings in turn, so one CPU's samples lie in stretches all over the file. These
 * overlap in time where events nest, where rings belong to threads, and where rings are written
 * backwards. A CPU's plan is a list of steps, in order of their earliest times. Each step names a
 * short stretch of the file to read, and a limit: no later step brings anything from before it. So
 * a reader gives out what lies before the limit, and holds the rest back.
 *
 * New steps wait here until their order is certain. Once released they never change, so every
 * reader sees the same. A long plan moves to the spool, which outlives it. A zeroed plan is empty.
 */
#pragma once

#include "input/perf/records.h"
#include "input/perf/spool.h"

enum step_kind {
	STEP_SAMPLES, /* a stretch of records, of which other CPUs' are to be ignored */
	STEP_WILD,    /* one sample that belongs at `first`, whatever time it has */
	STEP_LOSS,
	STEP_FLAW,
	STEP_LIMIT, /* nothing but a later limit */
};

/* Of other records inside a step: reading them costs less than a system call. */
#define MAX_OTHER_BYTES 4096
#define IN_SPOOL UINT16_MAX
#define MARK_WEIGHT 8 /* what a loss or a flaw adds to its CPU's bytes */

struct plan_step {
	uint64_t position, size; /* a loss's size is its count */
	uint64_t first, last, limit;
	uint64_t order; /* of arrival; it settles ties in time */
	uint16_t file;  /* an index among the recording's files, or IN_SPOOL */
	uint8_t kind, damage;
};

struct cpu_plan {
	LIST(struct plan_step) waiting, recent;
	LIST(uint64_t) pages; /* where the spool has the released steps before `recent` */
	uint64_t limit, last; /* the latest among those released */
	uint64_t open_until;  /* its newest step may grow while the plan has this many breaks */
	uint64_t open_end;    /* and only by samples that start before this */
	uint64_t bytes;
	uint64_t flaws;         /* how many of the survey's it has a mark for */
	uint64_t first_time;    /* of its earliest sample; 0 before the first */
	uint64_t previous_time; /* of its newest sample; 0 before the first */
};

struct perf_plan {
	struct spool *spool;
	LIST(struct cpu_plan) cpus; /* by number */
	size_t waiting, recent;     /* steps in memory */
	uint64_t steps, breaks;
	uint64_t spool_needed; /* from where steps that the last plan_release left need the spool */
};

/* NULL if memory runs out. It stays where it is until a CPU with a higher number is asked for. */
struct cpu_plan *plan_cpu(struct perf_plan *plan, uint32_t number, struct ftd_error *error);
bool plan_add(struct perf_plan *plan, struct cpu_plan *cpu, struct plan_step step,
              struct ftd_error *error);

/* Adds a sample to the CPU's newest step if it can, and else to a new one. */
HOT_INLINE bool plan_add_sample(struct perf_plan *plan, struct cpu_plan *cpu, uint16_t file,
                                uint64_t position, uint32_t size, uint64_t time,
                                struct ftd_error *error)
{
	struct plan_step *step =
		plan->breaks < cpu->open_until ? &cpu->waiting.items[cpu->waiting.count - 1] : NULL;

	cpu->previous_time = time;
	if (UNLIKELY(!step || step->file != file || position >= cpu->open_end ||
	             position - (step->position + step->size) > MAX_OTHER_BYTES))
		return plan_add(plan, cpu,
		                (struct plan_step){ position, size, .first = time, .file = file },
		                error);
	step->size = position + size - step->position;
	step->first = MIN(step->first, time);
	step->last = MAX(step->last, time);
	cpu->bytes += size;
	return true;
}

/* No step may reach across this place in the file, since what follows is no record. */
static inline void plan_break(struct perf_plan *plan)
{
	plan->breaks++;
}

/* Promises that nothing earlier than `horizon` will be added. */
bool plan_release(struct perf_plan *plan, uint64_t horizon, struct ftd_error *error);
/* False if that step has not been released, and after a failure. */
bool plan_step(const struct perf_plan *plan, uint32_t cpu, uint64_t index, struct raw_io *io,
               struct plan_step *step);
void plan_free(struct perf_plan *plan);
