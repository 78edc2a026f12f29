/*
 * What `ftdecode info` counts, in one pass. CPUs are counted side by side, as nothing here needs
 * the merge, and the result does not depend on which thread had which.
 *
 * A census borrows its capture and its selection, and owns the rest until census_free. It holds
 * one struct census_entry for each pid.
 */
#pragma once

#include "event/unknown.h"
#include "stream/lane.h"

#define LAST_RECORDS 3
#define ACTIVITY_STEPS 24
#define DAMAGE_KINDS (FTD_DAMAGE_UNCOMMITTED + 1)

struct cpu_census {
	struct ftd_summary summary;
	uint64_t losses; /* that the pages mark */
	uint64_t damage[DAMAGE_KINDS];
	uint64_t steps[ACTIVITY_STEPS]; /* records in each step of the whole period */
	struct time_bins *bins;         /* NULL if there are no records */
	uint64_t last_epoch;            /* of the clock */
	struct period last_epoch_times;
	struct ftd_record last_records[LAST_RECORDS]; /* a ring; they own their bytes */
	uint32_t last_rooms[LAST_RECORDS];
};

/* The CPU's last record for an `age` of 0, the one before it for 1, and so on. */
static inline const struct ftd_record *last_record(const struct cpu_census *cpu, size_t age)
{
	return &cpu->last_records[(cpu->summary.records - 1 - age) % LAST_RECORDS];
}

/* An event or a task, with its number of records. */
struct census_entry {
	uint64_t key; /* the event's index, or the pid */
	uint64_t records;
	char comm[COMM_SIZE];   /* the last name that the task is known by */
	struct moment named_at; /* where that was */
};

struct census {
	/* The caller sets these. */
	const struct ftd_capture *capture;
	const struct ftd_selection *selection; /* may be NULL */
	ftd_progress_fn *progress;             /* likewise */
	void *context;

	struct cpu_census *cpus;
	struct ftd_summary total;
	struct unknown_counts unknown; /* records whose line holds a <?...> */
	struct period common; /* in which every CPU that has records in the last epoch has data */
	struct map events, tasks; /* once taken, the busiest first, and no longer searchable */
};

/* On failure too, call census_free. */
bool census_take(struct census *census, struct ftd_error *error);
void census_free(struct census *census);
