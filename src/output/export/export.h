/*
 * What a trace.dat and a capture folder share: the selection as pages again. Threads share out the
 * CPUs. The first pass is a survey, which also notes what the records use, so that the side files
 * (sides.h) can keep to that. The exporter borrows its job, and owns all that the survey found.
 */
#pragma once

#include "event/printf/lookup.h"
#include "output/export/draft.h"
#include "output/export/page_writer.h"
#include "output/export/task_names.h"
#include "output/job.h"

/* What was selected of one CPU. */
struct exported_cpu {
	uint64_t size; /* of its pages */
	uint64_t records;
	uint64_t lost, unsaved;
	bool has_uncounted_loss;
	bool was_read_before;
	uint64_t overwritten_at, dropped_at; /* the times of those marks, or 0 */
	naming_list namings;
	note_list notes;
};

struct exporter {
	struct write_job *job;
	const struct ftd_capture *capture;
	bool notes_lookups; /* records are run through their print fmts, to fill `usage` */
	unsigned passes, passes_done;

	struct exported_cpu *cpus; /* by index */
	bool *events;              /* by index: whether it has records */
	uint8_t *cuts;             /* by index: an enum event_cut */
	struct map tasks;          /* of struct exported_task, in order of pid */
	struct usage usage;
	struct draft log, listed_tasks, panic; /* the side files that reports.c makes */
	bool is_blank; /* no CPU has a page, so the first gets one without records */
};

/* `passes` is how many calls of export_pack will follow. On failure too, call export_free. */
bool export_init(struct exporter *export, struct write_job *job, unsigned passes,
                 bool notes_lookups);
void export_free(struct exporter *export);

/*
 * Packs every CPU. `emit` may be NULL. Threads call it at the same time, unless `in_order` is set:
 * then the CPUs come one after another, by index.
 */
bool export_pack(struct exporter *export, pages_fn *emit, void *context, bool in_order);

/* reports.c: call it once the survey is done. */
bool export_gather_reports(struct exporter *export);

/* Cycles were scaled as they were read, and trace-cmd has a name for that clock. */
static inline const char *export_clock(const struct ftd_capture *capture)
{
	return capture->contents.time_map.multiplier ? "tsc2nsec" : capture->facts->clock;
}

static inline bool export_is_merged(const struct exporter *export)
{
	return cpu_count(export->capture) && cpu_at(export->capture, 0)->about.instance;
}

static inline uint64_t export_size(const struct exporter *export, size_t index)
{
	return export->is_blank && !index ? export->capture->facts->machine.page_size
	                                  : export->cpus[index].size;
}

/* The buffer that a CPU goes to: "" for the top level, which is all there is unless they merge. */
static inline const char *export_instance(const struct exporter *export, size_t index)
{
	const char *instance = cpu_at(export->capture, index)->about.instance;

	return instance ? instance : "";
}
