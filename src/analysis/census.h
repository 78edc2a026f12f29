/* What `ftdecode info` counts. CPUs are counted side by side, as nothing here needs the merge. */
#pragma once

#include "stream/lane.h"

#define ACTIVITY_STEPS 24
#define LAST_RECORDS 3
#define DAMAGE_KINDS (FTD_DAMAGE_UNCOMMITTED + 1)

struct cpu_census {
	struct ftd_summary summary;
	uint64_t losses;
	uint64_t damage[DAMAGE_KINDS];
	uint64_t activity[ACTIVITY_STEPS]; /* records in each step of the whole span */
	struct moment last_moment;         /* from where the last records can be read again */
};

/* An event or a task, with its number of records. */
struct count {
	uint64_t key; /* the event's index, or the pid */
	uint64_t records;
	char comm[COMM_SIZE];
};

struct census {
	const struct ftd_capture *capture;
	struct period whole, common;
	struct cpu_census *cpus;
	struct ftd_summary total;
	struct map events, tasks; /* once taken, the busiest first, and no longer searchable */
};

/* On failure too, call census_free. */
bool census_take(struct census *census, const struct ftd_capture *capture, struct ftd_error *error);
void census_free(struct census *census);

/* Calls `visit` for up to `count` records at the end of a CPU. */
bool census_last_records(const struct census *census, struct lanes *lanes, size_t index,
                         unsigned count,
                         void (*visit)(void *context, const struct ftd_record *record, bool first),
                         void *context);
