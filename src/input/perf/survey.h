/*
 * The one pass over a recording's records, in the order that perf wrote them. It learns the events,
 * the tasks' names and each CPU's plan, and where records were lost or damaged.
 *
 * A file is surveyed whole while it is opened. A pipe is surveyed as its readers ask for more,
 * under their lock. The survey lasts as long as the contents. Its first failure sticks in `error`.
 */
#pragma once

#include "input/perf/names.h"
#include "input/perf/plan.h"

struct survey {
	struct contents *contents;
	struct ftd_error error;
	struct perf_events events;
	struct perf_names names;
	struct spool spool;
	struct plan plan;

	bool is_live;     /* release the plan round by round */
	bool has_started; /* what perf says before the first sample is over */
	bool is_open; /* others now read the contents and the events, so those must not change */
	uint64_t horizon; /* all that comes before it has been released */
	bool between_rounds;
	uint64_t latest, latest_before_round; /* times */

	uint32_t cpu_limit;    /* 0 if unknown */
	uint32_t previous_cpu; /* of the newest sample, or PERF_ANY_CPU */
	bool follows_loss;     /* the record before was a loss on `previous_cpu` */
	struct flaw flaw;      /* since the newest sample */
	uint32_t largest;      /* record for the merge */
	uint64_t samples;
	uint64_t lost, lost_in_all; /* where the rings say so, and by perf's count at the end */
};

static inline bool survey_ok(const struct survey *survey)
{
	return survey->error.code == FTD_OK;
}

void survey_init(struct survey *survey, struct contents *contents, bool big_endian);
void survey_free(struct survey *survey);

/* Where a record can be read again. Its `position` is ignored if it has yet to go to the spool. */
struct place {
	uint16_t file;
	uint64_t position;
};

/* Whether the sample's time is so far from the one before on its CPU that it needs a witness. */
bool survey_doubts(const struct survey *survey, const struct perf_sample *sample);
/* `next` is the sample that follows a doubted one, or NULL. */
void survey_sample(struct survey *survey, struct perf_record record,
                   const struct perf_sample *sample, const struct perf_sample *next,
                   struct place place);
/* Any record but a sample. One that is compressed, or that data follows, is the caller's to read.
 */
void survey_record(struct survey *survey, struct perf_record record);
void survey_flaw(struct survey *survey, struct flaw flaw);
void survey_release(struct survey *survey, uint64_t horizon);
void survey_end(struct survey *survey);
