/*
 * The one pass over a recording's records, in the order that perf wrote them. It learns the events,
 * the tasks' names and each CPU's plan, and where records were lost or damaged.
 *
 * A file is surveyed whole while it is opened. A pipe is surveyed as its readers ask for more,
 * under their lock. The survey lasts as long as the contents. Its first failure sticks in `error`.
 */
#pragma once

#include "contents/cursor.h"
#include "input/perf/names.h"
#include "input/perf/plan.h"
#include "input/perf/sample.h"

#define MAX_DISORDER 60000000000ULL /* nanoseconds, in one ring: far more than nesting explains */
#define RECENT_TASKS 256

/* What the record before was. */
enum previous {
	PREVIOUS_OTHER,
	PREVIOUS_SAMPLE,
	PREVIOUS_LOSS,
	PREVIOUS_ROUND, /* the end of one */
};

struct survey {
	struct contents *contents;
	struct ftd_error error;
	struct perf_events events;
	struct perf_names names;
	struct spool spool;
	struct perf_plan plan;

	bool is_live;     /* release the plan round by round */
	bool has_started; /* what perf says before the first sample is over */
	bool is_open; /* others now read the contents and the events, so those must not change */
	uint64_t horizon; /* all that comes before it has been released */

	uint64_t latest, latest_before_round; /* times */

	uint32_t cpu_limit;    /* 0 if unknown */
	uint32_t previous_cpu; /* of the newest sample or loss, or PERF_ANY_CPU */
	enum previous previous;
	int32_t seen[RECENT_TASKS]; /* tids whose groups have been noted, by their remainders */
	struct flaw flaw;           /* since the newest sample */
	uint64_t flaws;             /* so far */
	bool lacks_end;             /* perf was killed, and what its rings held is gone */
	uint32_t largest;           /* sample; 0 before the first */
	uint64_t lost, lost_in_all; /* where the rings say so, and by perf's count at the end */
};

static inline bool survey_ok(const struct survey *survey)
{
	return survey->error.code == FTD_OK;
}

void survey_init(struct survey *survey, struct contents *contents, bool big_endian);
void survey_free(struct survey *survey);

/* Where a record can be read again. Its `position` is ignored if it has yet to go to the spool. */
struct record_place {
	uint16_t file;
	uint64_t position;
};

static inline bool are_far_apart(uint64_t a, uint64_t b)
{
	return a - b + MAX_DISORDER > 2 * MAX_DISORDER;
}

/* Whether to ask survey_is_wild, with the time of the ring's next sample. */
HOT_INLINE bool survey_may_be_wild(const struct survey *survey, const struct perf_sample *sample)
{
	return UNLIKELY(are_far_apart(sample->time, survey->latest)) && sample->in_cpu_ring &&
	       survey->largest;
}

bool survey_is_wild(const struct survey *survey, uint32_t cpu, uint64_t time, uint64_t next_time);
/* For survey_sample, where the record before was no sample of that CPU. */
void survey_turn_to_cpu(struct survey *survey, uint32_t cpu, uint64_t time);

/* `time` is where it belongs, which is not its own if that is wild. */
HOT_INLINE void survey_sample(struct survey *survey, struct perf_record record,
                              const struct perf_sample *sample, uint64_t time,
                              struct record_place place)
{
	int32_t *seen = &survey->seen[(uint32_t)sample->tid % RECENT_TASKS];

	if (UNLIKELY(survey->previous != PREVIOUS_SAMPLE || sample->cpu != survey->previous_cpu))
		survey_turn_to_cpu(survey, sample->cpu, time);
	if (place.file == IN_SPOOL) {
		place.position = spool_size(&survey->spool);
		spool_add(&survey->spool, record.bytes, record.size, &survey->error);
	}
	if (UNLIKELY(*seen != sample->tid) &&
	    !perf_names_add_ids(&survey->names, sample->tgid, *seen = sample->tid, sample->pid))
		error_no_memory(&survey->error);
	if (UNLIKELY(!survey_ok(survey)))
		return;
	struct cpu_plan *cpu = &survey->plan.cpus.items[sample->cpu];

	if (LIKELY(time == sample->time))
		plan_add_sample(&survey->plan, cpu, place.file, place.position, record.size, time,
		                &survey->error);
	else
		plan_add(&survey->plan, cpu,
		         (struct plan_step){ place.position, record.size, .first = time,
		                             .file = place.file, .kind = STEP_WILD },
		         &survey->error);
	survey->latest = MAX(survey->latest, time);
	survey->largest = MAX(survey->largest, record.size);
}

/* Reads a feature's section. The first formats to come, or those that the caller gave, are kept. */
void survey_feature(struct survey *survey, uint64_t feature, struct cursor section);
/* Any record but a sample or a compressed one. */
void survey_record(struct survey *survey, struct perf_record record);
void survey_flaw(struct survey *survey, struct flaw flaw);
void survey_release(struct survey *survey, uint64_t horizon);
void survey_end(struct survey *survey);
