/*
 * Keeps draining all CPUs while tracing goes on, on the calling thread.
 *
 * Every read costs a whole page on the disk, however little is in it. So a CPU is visited when the
 * kernel says that its buffer is filling (see buffer_percent), and otherwise only twice a second.
 * The side files are kept up to date on the way, for the folder that a kill would leave.
 */
#include "save/steps.h"

#include <poll.h>
#include <sys/resource.h>

#define REST_MS 50
#define QUIET_VISIT_MS 500
#define REFRESH_MS 2000
#define COPY_SLICE_MS 2
#define QUIET_PAGES 2

struct schedule {
	uint64_t rest_ends; /* a quiet CPU rests, as older kernels wake us for every record */
	uint64_t due;       /* the next visit, even without a word from the kernel */
};

struct follower {
	struct save_job *job;
	struct schedule *schedules; /* one for each CPU, like `polls` */
	struct pollfd *polls;
	uint32_t held; /* the first CPUs, whose pages are open */
	uint64_t round_ended;
	struct ftd_error failure; /* the first one */
};

static uint64_t now_ms(void)
{
	return clock_ns(CLOCK_MONOTONIC) / 1000000;
}

static void release_pages(struct save_job *job, uint32_t from, uint32_t to)
{
	for (uint32_t i = from; i < to; i++) {
		close_descriptor(&job->cpus[i].held_pages);
		job->cpus[i].held_pages = -1;
	}
}

/* Opens the first CPUs' pages, since only open files can be polled, and returns how many. */
static uint32_t hold_pages(struct save_job *job)
{
	struct rlimit limit;
	uint32_t held = 0;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return 0;
	/* The visits and the rest of the process need descriptors too, so half are left. */
	for (; held < job->live.cpus.count && held < limit.rlim_cur / 2; held++) {
		struct save_cpu *cpu = &job->cpus[held];

		cpu->held_pages = live_open_pages(&job->live, cpu->number, NULL);
		if (cpu->held_pages < 0) {
			release_pages(job, held / 2, held);
			return held / 2;
		}
	}
	return held;
}

static bool visit_cpu(struct save_job *job, struct save_cpu *cpu, struct schedule *schedule)
{
	uint64_t before = cpu->saved;
	enum visit_end end = save_new_pages(job, cpu);
	bool quiet = cpu->saved - before <= (uint64_t)QUIET_PAGES * job->live.page_size;
	uint64_t now = now_ms();

	schedule->rest_ends = quiet ? now + REST_MS : now;
	if (end == VISIT_MORE_WAITS)
		schedule->due = now;
	else if (cpu->held_pages >= 0)
		schedule->due = now + QUIET_VISIT_MS;
	else
		schedule->due = schedule->rest_ends;
	return end != VISIT_FAILED;
}

/* Sleeps until a buffer fills, a visit is due, a signal comes or `longest_ms` have passed. */
static void wait_for_pages(struct follower *follower, unsigned longest_ms)
{
	const struct save_job *job = follower->job;
	uint64_t now = now_ms(), wake = now + longest_ms;

	for (uint32_t i = 0; i < job->live.cpus.count; i++) {
		const struct schedule *schedule = &follower->schedules[i];
		bool resting = now < schedule->rest_ends;

		follower->polls[i] =
			(struct pollfd){ resting ? -1 : job->cpus[i].held_pages, POLLIN, 0 };
		wake = MIN(wake, resting ? schedule->rest_ends : schedule->due);
	}
	poll(follower->polls, follower->held, wake > now ? (int)(wake - now) : 0);
}

static void run_round(struct follower *follower, unsigned longest_wait_ms)
{
	struct save_job *job = follower->job;

	wait_for_pages(follower, longest_wait_ms);

	uint64_t now = now_ms();

	for (uint32_t i = 0; i < job->live.cpus.count && !follower->failure.code; i++) {
		struct schedule *schedule = &follower->schedules[i];

		if ((follower->polls[i].revents || now >= schedule->due) &&
		    !visit_cpu(job, &job->cpus[i], schedule))
			follower->failure = *job->error;
	}
	follower->round_ended = now_ms();
}

static void keep_up_during_copy(void *context)
{
	struct follower *follower = context;

	if (now_ms() - follower->round_ended >= COPY_SLICE_MS)
		run_round(follower, 0);
}

void save_refresh(struct save_job *job)
{
	uint64_t sources = save_event_sources_hash(job);
	struct ftd_error earlier = *job->error;

	save_task_names(job);
	save_definitions(job);
	if (sources == job->event_sources)
		return;
	job->event_sources = sources;
	if (!save_formats(job)) {
		save_warn(job, "could not save the formats of new events, so they will not decode");
		job->out_of_memory |= job->error->code == FTD_ERR_MEMORY;
		*job->error = earlier;
	}
	save_symbols(job);
}

bool save_follow(struct save_job *job, bool with_symbols)
{
	AUTO_FREE struct schedule *schedules = calloc(job->live.cpus.count, sizeof(*schedules));
	AUTO_FREE struct pollfd *polls = calloc(job->live.cpus.count, sizeof(*polls));

	if (!schedules || !polls)
		return error_no_memory(job->error);

	struct follower follower = {
		.job = job,
		.schedules = schedules,
		.polls = polls,
		.held = hold_pages(job),
	};
	uint64_t duration = job->options.duration_ms ? job->options.duration_ms : UINT64_MAX;
	uint64_t start = now_ms(), refreshed = start;

	job->dest.urgent_work = keep_up_during_copy;
	job->dest.urgent_context = &follower;
	if (with_symbols)
		save_symbols(job);
	while (!follower.failure.code && now_ms() - start < duration && !save_stop_asked(job)) {
		run_round(&follower, REST_MS);
		if (now_ms() - refreshed >= REFRESH_MS) {
			save_clock_pair(job);
			save_refresh(job);
			refreshed = now_ms();
		}
	}
	job->dest.urgent_work = NULL;
	job->dest.urgent_context = NULL;
	release_pages(job, 0, follower.held);
	if (follower.failure.code)
		return error_copy(job->error, &follower.failure);
	return true;
}
