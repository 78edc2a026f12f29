/*
 * What `ftdecode info` counts, in one pass. CPUs are counted side by side, as nothing here needs
 * the merge, and the result does not depend on which thread had which.
 *
 * A census borrows its capture and its selection, and owns the rest until census_free. It holds
 * one struct census_entry for each pid.
 */
#pragma once

#include "stream/lane.h"

#define LAST_RECORDS 3
#define ACTIVITY_STEPS 24
#define TIME_BINS 512 /* a power of two */
#define DAMAGE_KINDS (FTD_DAMAGE_UNCOMMITTED + 1)

/*
 * When a CPU's records came, counted before the trace's period is known. The bins are a power of
 * two wide, and double whenever the times so far outgrow them.
 */
struct time_bins {
	struct period times;
	unsigned shift;
	uint64_t counts[TIME_BINS]; /* a ring: a time's bin is its number modulo the size */
};

struct cpu_census {
	const struct ftd_cpu *about;
	bool is_selected;
	struct ftd_summary summary; /* also has `unsaved` */
	uint64_t losses;            /* that the pages mark */
	uint64_t damage[DAMAGE_KINDS];
	uint64_t steps[ACTIVITY_STEPS]; /* records in each step of the whole period */
	uint64_t last_epoch;            /* of the clock */
	struct period last_epoch_times;
	struct kept_record {
		struct ftd_record is;
		byte_list bytes;
	} last_records[LAST_RECORDS]; /* a ring */
	struct time_bins bins;
};

/* The CPU's last record for an `age` of 0, the one before it for 1, and so on. */
static inline const struct ftd_record *last_record(const struct cpu_census *cpu, size_t age)
{
	return &cpu->last_records[(cpu->summary.records - 1 - age) % LAST_RECORDS].is;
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

	struct cpu_census *cpus, *cpus_end; /* all of the capture's */
	struct ftd_summary total;
	struct unknown_counts unknown; /* records whose line holds a <?...> */
	struct period common; /* in which every CPU that has records in the last epoch has data */
	struct map events, tasks; /* once taken, the busiest first */
};

/* On failure too, call census_free. */
bool census_take(struct census *census, struct ftd_error *error);
void census_free(struct census *census);
