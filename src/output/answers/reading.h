/*
 * What every answer does with each record that it reads: it counts it into the job's summary, stops
 * at damage if the job is strict, and reports progress. A reading borrows its job.
 */
#pragma once

#include "analysis/spans.h"
#include "base/bounds.h"
#include "output/job.h"

#define PROGRESS_RECORDS 65536

struct reading {
	struct write_job *job;
	uint32_t records;
	bool has_records[MAX_CPUS];
};

/* False, with the job's error set, if the job must stop. */
HOT_INLINE bool reading_note(struct reading *reading, const struct ftd_record *record)
{
	struct write_job *job = reading->job;

	reading->records++;
	summary_add(&job->summary, record);
	if (UNLIKELY(record->kind != FTD_RECORD_EVENT))
		return record->kind != FTD_RECORD_DAMAGE || job_accept_damage(job, record);
	if (UNLIKELY(!reading->has_records[record->cpu])) {
		job->summary.cpus++;
		reading->has_records[record->cpu] = true;
	}
	return true;
}

/* Whether it is time to report progress. */
HOT_INLINE bool reading_is_due(const struct reading *reading)
{
	return UNLIKELY(reading->records % PROGRESS_RECORDS == 0);
}

/*
 * Reads the engine's records up to `until`, once for each job, and shows each to `visit`, which may
 * be NULL. The caller then calls spans_finish(), which reports the engine's own failures.
 */
static inline bool answer_read(struct write_job *job, struct spans *spans, uint64_t until,
                               void (*visit)(void *context, const struct ftd_record *record),
                               void *context)
{
	struct reading reading = { .job = job };
	const struct ftd_record *record;

	while ((record = spans_next(spans, until))) {
		if (!reading_note(&reading, record) ||
		    (reading_is_due(&reading) && !job_report_progress(job, spans_progress(spans))))
			return false;
		if (visit)
			visit(context, record);
	}
	return true;
}
