/*
 * Decides what a timeline shows. It reads the capture through the engine of spans, so a slice has
 * its true ends whatever is selected, and is cut off at the edges of the selected period.
 *
 * A plan borrows its job, and must not be moved. It is used under the pipeline's lock.
 */
#pragma once

#include "analysis/spans.h"
#include "output/timeline/items.h"

/* The fields of the records that are drawn as counters. Any may be NULL. */
struct counters {
	struct cpu_counter {
		const struct ftd_field *cpu, *state;
	} idle, frequency;
	const struct ftd_field *marker;
};

struct timeline {
	struct counters counters; /* for drawing, on any thread */
	/* The rest is written for each record, so it shares no cache line with what drawing reads.
	 */
	_Alignas(CACHE_LINE) struct write_job *job;
	struct spans *spans;
	struct period period; /* that is selected */
	struct item_queue items;
	struct map tracks, cpus;
	LIST(struct ftd_record) last_losses; /* which reach to the end of the trace */
	uint64_t first_time;
	bool has_first_time;
	bool record_is_drawn; /* as the end of a slice */
	bool is_finished;
};

/* On failure too, call timeline_free. */
bool timeline_init(struct timeline *plan, struct write_job *job);
void timeline_free(struct timeline *plan);

/* Stages of the pipeline, whose state is a plan. */
bool timeline_plan(void *state, struct planner *planner);
bool timeline_read_ahead(void *state);
double timeline_progress(const void *state);
