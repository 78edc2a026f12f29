/*
 * Writes `wall_clock`, which ties the trace clock to real time. Each line is a pair of decimal
 * numbers: the trace clock in its own units, and CLOCK_REALTIME in nanoseconds at that moment.
 * Trace times rise from line to line, and a line that starts with '#' is a comment.
 */
#include "save/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "save/io.h"
#include "save/stats.h"

#define TRIES 5

struct clock_pair {
	uint64_t trace, real;
};

/* The quickest of a few readings is the one that was disturbed least. */
static bool measure_pair(const struct live *live, struct clock_pair *pair)
{
	uint64_t quickest = UINT64_MAX;

	for (int try = 0; try < TRIES; try++) {
		struct live_stats stats;
		uint64_t before = clock_ns(CLOCK_REALTIME);
		bool read = live_read_stats(live->instance, live->cpus.items[0], &stats);
		uint64_t took = clock_ns(CLOCK_REALTIME) - before;

		if (!read)
			return false;
		if (stats.has_now && took < quickest) {
			quickest = took;
			*pair = (struct clock_pair){ stats.now, before + took / 2 };
		}
	}
	errno = ENODATA;
	return quickest != UINT64_MAX;
}

static bool append_pair(const struct dest *dest, struct clock_pair pair)
{
	AUTO_CLOSE int fd = dest_open(dest, "wall_clock", O_APPEND);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	char line[128];

	if (size < 0)
		return false;
	snprintf(line, sizeof(line), "%s%" PRIu64 " %" PRIu64 "\n",
	         size ? "" : "# trace clock, real time in ns\n", pair.trace, pair.real);
	if (write_all(fd, line, strlen(line)))
		return true;

	/* Half a number would pass for another time. */
	int cause = errno;

	if (ftruncate(fd, size) == 0)
		errno = cause;
	return false;
}

void save_clock_pair(struct save_job *job)
{
	struct clock_pair pair = { 0 };

	if (job->earlier_boot)
		return;

	bool measured = measure_pair(&job->live, &pair);

	if (measured && pair.trace <= job->latest_pair)
		return;
	if (measured && append_pair(&job->dest, pair))
		job->latest_pair = pair.trace;
	else
		save_warn_missing(job, "wall_clock", "real times may be unknown");
}
