/* The writer of each answer, how those read, and the printers that have a file of their own. */
#pragma once

#include "analysis/latency.h"
#include "analysis/profile/profile.h"
#include "analysis/why.h"
#include "output/answers/document.h"
#include "output/answers/table.h"

#define WORST_ON_SCREEN 3
#define PROGRESS_RECORDS 65536

/*
 * Reads the job's records, and appends the answer to the document's printout. In JSON and CSV, the
 * caller has opened the outermost object, and closes it.
 */
typedef bool answer_fn(struct write_job *job, struct document *doc);

answer_fn write_why, write_state, write_latency, write_profile, write_count, write_diff;

/* Each record that an answer reads is counted into the summary, and may stop a strict job. */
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

/* Puts a finding into words, as the API has it, and returns what `visit` does. */
bool visit_finding(const struct ftd_capture *capture, const struct diagnosis *diagnosis,
                   size_t index, ftd_finding_fn *visit, void *context);
/* For the screen: its sentences, and the options that show its records. */
void print_finding(struct printout *printout, const struct diagnosis *diagnosis, size_t index);
/* For the screen: one kind, its open spans, or a line for each kind. */
void print_latency(struct printout *printout, struct latencies *latencies);

/* A count's table; and its members, in an object that the caller has opened. */
void print_count_groups(struct printout *printout, const struct count *count, size_t screenful);
void put_count(struct document *doc, const struct count *count);

/*
 * A profile's stacks as one SVG file that needs no other. Sleep often outweighs work a hundredfold,
 * so each has a panel and a scale of its own. The picture is whole without its script, which adds
 * zoom and search. No text from the trace is ever put in the script.
 */
void print_flame(struct printout *printout, const struct profile *profile);
