/*
 * Keeps draining all CPUs while tracing goes on, on the calling thread.
 *
 * Every read costs a whole page on the disk, however little is in it. So a CPU is visited when the
 * kernel says that its buffer is filling (see buffer_percent), and otherwise only twice a second.
 * The side files are kept up to date on the way, for the folder that a kill would leave.
 */
#include "save/save.h"

#include <poll.h>
#include <sys/resource.h>

#define REST_MS 50
#define QUIET_VISIT_MS 500
#define REFRESH_MS 2000
#define COPY_SLICE_MS 2
#define QUIET_PAGES 2

static uint64_t now_ms(void)
{
	return clock_ns(CLOCK_MONOTONIC) / 1000000;
}

static void release_pages(struct save_job *job, size_t kept)
{
	while (job->held > kept) {
		struct save_cpu *cpu = &job->cpus.items[--job->held];

		close(cpu->held_pages);
		cpu->held_pages = -1;
	}
}

/* Opens the first CPUs' pages, since only open files can be polled. */
static void hold_pages(struct save_job *job)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	/* The visits and the rest of the process need descriptors too, so half are left. */
	for (; job->held < job->cpus.count && job->held < limit.rlim_cur / 2; job->held++) {
		struct save_cpu *cpu = &job->cpus.items[job->held];

		cpu->held_pages = open_to_read(live_pages(job, cpu));
		if (cpu->held_pages < 0) {
			release_pages(job, job->held / 2);
			return;
		}
	}
}

static void visit_and_schedule(struct save_job *job, struct save_cpu *cpu)
{
	uint64_t before = cpu->saved;
	bool has_more = visit_cpu(job, cpu);
	bool quiet = cpu->saved - before <= (uint64_t)QUIET_PAGES * job->page_size;
	uint64_t now = now_ms();

	cpu->rest_ends = quiet ? now + REST_MS : now;
	if (has_more)
		cpu->due = now;
	else
		cpu->due = cpu->held_pages >= 0 ? now + QUIET_VISIT_MS : cpu->rest_ends;
}

/* Waits until a buffer fills, a visit is due, a signal comes or `longest_ms` have passed. */
static void run_round(struct save_job *job, unsigned longest_ms)
{
	struct save_cpu *cpus = job->cpus.items;
	uint64_t now = now_ms(), wake = now + longest_ms;

	for (size_t i = 0; i < job->cpus.count; i++) {
		bool resting = now < cpus[i].rest_ends;

		job->polls[i] = (struct pollfd){ resting ? -1 : cpus[i].held_pages, POLLIN, 0 };
		wake = MIN(wake, resting ? cpus[i].rest_ends : cpus[i].due);
	}
	poll(job->polls, job->held, wake > now ? (int)(wake - now) : 0);
	now = now_ms();
	for (size_t i = 0; i < job->cpus.count && !job->error.code; i++) {
		if (job->polls[i].revents || now >= cpus[i].due)
			visit_and_schedule(job, &cpus[i]);
	}
	job->round_ended = now_ms();
}

void keep_following(struct save_job *job)
{
	if (job->polls && now_ms() - job->round_ended >= COPY_SLICE_MS)
		run_round(job, 0);
}

bool follow_buffers(struct save_job *job, bool with_symbols)
{
	uint64_t duration = job->options.duration_ms ? job->options.duration_ms : UINT64_MAX;

	job->polls = calloc(job->cpus.count, sizeof(*job->polls));
	if (!job->polls)
		return error_no_memory(&job->error);
	hold_pages(job);
	uint64_t start = now_ms(), refreshed = start;

	if (with_symbols)
		save_symbols(job);
	while (!job->error.code && now_ms() - start < duration && !stop_is_asked(job)) {
		run_round(job, REST_MS);
		if (now_ms() - refreshed >= REFRESH_MS) {
			save_clock_pair(job);
			save_refresh(job);
			refreshed = now_ms();
		}
	}
	release_pages(job, 0);
	free(job->polls);
	job->polls = NULL;
	return !job->error.code;
}
