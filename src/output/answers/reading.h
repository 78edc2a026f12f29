/*
 * What every answer does with each record that it reads: it counts it into the job's summary, stops
 * at damage if the job is strict, and reports progress. A reading borrows its job.
 */
#pragma once

#include "analysis/spans.h"
#include "output/job.h"

#define PROGRESS_RECORDS 65536

struct reading {
	struct write_job *job;
	uint64_t cpus_seen[(UINT16_MAX + 1) / 64];
	uint32_t records;
};

/* False, with the job's error set, if the job must stop. */
HOT_INLINE bool reading_note(struct reading *reading, const struct ftd_record *record)
{
	struct write_job *job = reading->job;
	uint64_t *seen = &reading->cpus_seen[record->cpu / 64], bit = 1ULL << record->cpu % 64;

	reading->records++;
	summary_add(&job->summary, record);
	if (UNLIKELY(record->kind != FTD_RECORD_EVENT))
		return record->kind != FTD_RECORD_DAMAGE || job_accept_damage(job, record);
	job->summary.cpus += !(*seen & bit);
	*seen |= bit;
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
