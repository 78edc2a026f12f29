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

	summary_add(&job->summary, record);
	if (UNLIKELY(record->kind != FTD_RECORD_EVENT))
		return record->kind != FTD_RECORD_DAMAGE || job_accept_damage(job, record);
	if (!is_log_message(record) && UNLIKELY(!reading->has_records[record->cpu])) {
		job->summary.cpus++;
		reading->has_records[record->cpu] = true;
	}
	return true;
}

/* Call it once for each record: whether it is time to report progress. */
HOT_INLINE bool reading_is_due(struct reading *reading)
{
	return UNLIKELY(++reading->records % PROGRESS_RECORDS == 0);
}

/* An engine for the job's analyses to watch. NULL, with the job's error set, on failure. */
static inline struct spans *answer_spans(struct write_job *job)
{
	const struct spans_options options = { .selection = job->selection,
		                               .threads = job->options.threads };

	return spans_new(job->capture, &options, &job->error);
}

/* Reads up to `until`. Then spans_check() or spans_finish() reports the engine's own failures. */
static inline bool answer_read(struct write_job *job, struct spans *spans, uint64_t until)
{
	struct reading reading = { .job = job };
	const struct ftd_record *record;

	while ((record = spans_next(spans, until))) {
		if (!reading_note(&reading, record) ||
		    (reading_is_due(&reading) && !job_report_progress(job, spans->ahead.progress)))
			return false;
	}
	return true;
}
