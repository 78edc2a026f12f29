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
 * reader sees the same. What cannot be found again in the input goes to the spool, which is scratch
 * space: samples that came through a pipe or out of zstd, and the steps of a long plan.
 *
 * A plan starts zeroed but for its first two members. A failure sticks in `error`.
 */
#pragma once

#include "contents/contents.h"
#include "input/perf/records.h"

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
	bool ends_release; /* in a pipe, the next step may be long in coming */
};

struct cpu_plan {
	LIST(uint64_t) pages; /* where the spool has the steps before `steps` */
	LIST(struct plan_step) steps;
	size_t released;      /* how many of those; the rest are waiting */
	uint64_t limit, last; /* the latest among those released */
	uint64_t bytes;
	uint64_t flaws;         /* how many of the survey's it has a mark for */
	uint64_t first_time;    /* of its earliest sample; 0 before the first */
	uint64_t previous_time; /* of its newest sample; 0 before the first */
};

struct perf_plan {
	struct contents *contents;
	struct ftd_error *error;
	LIST(struct cpu_plan) cpus; /* by number */
	uint64_t steps, waiting;    /* how many there are */
	uint64_t first_open;        /* steps that arrived before this one may grow no more */
	uint64_t step_size;         /* a step takes no sample that starts further into it */

	struct raw_file spool; /* its path is NULL until it is needed */
	byte_list unwritten;   /* what follows its end */
	uint64_t spool_needed; /* from where the steps that are waiting need it */
	uint64_t discarded;    /* its bytes before this are gone */
};

/* NULL if memory runs out. It stays where it is until a CPU with a higher number is asked for. */
struct cpu_plan *plan_cpu(struct perf_plan *plan, uint32_t number);
void plan_add(struct perf_plan *plan, struct cpu_plan *cpu, struct plan_step step);

/* Adds a sample to the CPU's newest step if it can, and else to a new one. */
HOT_INLINE void plan_add_sample(struct perf_plan *plan, struct cpu_plan *cpu, uint16_t file,
                                uint64_t position, uint32_t size, uint64_t time)
{
	struct plan_step *step = cpu->steps.count ? &cpu->steps.items[cpu->steps.count - 1] : NULL;

	cpu->previous_time = time;
	if (UNLIKELY(!step || step->order < plan->first_open || step->kind != STEP_SAMPLES ||
	             step->file != file || position - step->position >= plan->step_size ||
	             position - (step->position + step->size) > MAX_OTHER_BYTES)) {
		plan_add(plan, cpu,
		         (struct plan_step){ position, size, .first = time, .file = file });
		return;
	}
	step->size = position + size - step->position;
	step->first = MIN(step->first, time);
	step->last = MAX(step->last, time);
	cpu->bytes += size;
}

/* No step may reach across this place in the file, since what follows is no record. */
static inline void plan_break(struct perf_plan *plan)
{
	plan->first_open = plan->steps;
}

/* Returns where the bytes are in the spool. They can be read there after the next release. */
uint64_t plan_spool(struct perf_plan *plan, const void *bytes, size_t size);
/* Says that no step that has been released will be read again. */
void plan_discard(struct perf_plan *plan);
/* Promises that nothing earlier than `horizon` will be added. */
void plan_release(struct perf_plan *plan, uint64_t horizon);
/* False if that step has not been released, and after a failure. */
bool plan_step(const struct perf_plan *plan, uint32_t cpu, uint64_t index, struct raw_io *io,
               struct plan_step *step);
void plan_free(struct perf_plan *plan);
