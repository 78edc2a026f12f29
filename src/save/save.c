/*
 * The order of the work.
 *
 * Reading a page consumes it. So all that can refuse the save, and all that decoding cannot do
 * without, comes before the first page. From then on the folder decodes at every moment.
 */
#include "save/save.h"

#include <errno.h>
#include <inttypes.h>

#include "save/io.h"
#include "save/stats.h"
#include "save/steps.h"

#define SYMBOLS_ALLOWANCE (64 << 20) /* kallsyms and BTF report no size; this is ample */

static void close_job(struct save_job *job)
{
	live_close(&job->live);
	dest_close(&job->dest);
	free(job->cpus);
	free(job->page);
}

static bool check_options(const char *path, const struct ftd_save_options *options,
                          struct ftd_error *error)
{
	if (!path || !*path)
		return error_set(error, FTD_ERR_USAGE, "name a folder to save into");
	if (options->snapshot && options->follow)
		return error_set(error, FTD_ERR_USAGE,
		                 "a snapshot does not grow, so it cannot be followed");
	if (options->duration_ms && !options->follow)
		return error_set(error, FTD_ERR_USAGE, "a duration only applies when following");
	if (options->follow && !options->duration_ms && !options->stop)
		return error_set(error, FTD_ERR_USAGE,
		                 "following needs a duration or a stop function, or it never ends");
	return true;
}

static void pause_tracing(struct save_job *job)
{
	/* A backup instance has no switch, and no writers. */
	if (!live_pause(&job->live) && !job->earlier_boot)
		save_warn(job, "could not pause tracing, so the CPUs may end at different times");
}

static uint64_t bytes_waiting(const struct save_job *job)
{
	uint64_t bytes = 0;

	for (uint32_t i = 0; i < job->live.cpus.count; i++)
		bytes += live_bytes_waiting(&job->live, job->live.cpus.items[i],
		                            job->options.snapshot);
	return bytes;
}

static bool check_room(struct save_job *job, uint64_t needed)
{
	uint64_t available = dest_free_bytes(&job->dest);

	if (needed <= available)
		return true;
	return error_set(job->error, FTD_ERR_OUTPUT,
	                 "%s has room for %" PRIu64 " KiB, but the pages need up to %" PRIu64
	                 " KiB",
	                 job->dest.path, available >> 10, needed >> 10);
}

static bool check_memory(const struct save_job *job)
{
	if (job->out_of_memory)
		return error_no_memory(job->error);
	return true;
}

/* Saves what decoding needs. The room is checked again since the formats take some megabytes. */
static bool prepare(struct save_job *job, uint64_t page_bytes)
{
	if (!check_room(job, page_bytes))
		return false;
	if (!dest_is_private(&job->dest))
		save_warn(job,
		          "the file system lets other users read the capture's kernel addresses");
	if (job->earlier_boot)
		save_warn(job, "the buffer is from an earlier boot, so real times are unknown");
	save_task_names(job);
	save_clock_pair(job);
	job->event_sources = save_event_sources_hash(job);
	if (!save_pages_prepare(job) || (!job->options.snapshot && !save_stats(job)) ||
	    !save_settings(job) || !save_formats(job))
		return false;
	save_definitions(job);
	return check_memory(job) && check_room(job, page_bytes);
}

/* Ends with a pause, so that all CPUs stop at one moment and the counts of losses are final. */
static bool follow_to_the_end(struct save_job *job, bool symbols_first)
{
	bool complete = save_follow(job, symbols_first);

	if (complete) {
		pause_tracing(job);
		complete = save_all_pages(job, false);
	}

	struct ftd_error first = *job->error;

	if (!save_stats(job) && complete)
		return false;
	if (!complete)
		*job->error = first;
	return complete;
}

static bool resume_tracing(struct save_job *job)
{
	if (live_resume(&job->live))
		return true;
	return error_errno(job->error, FTD_ERR_INPUT, "cannot set %s/tracing_on back to 1",
	                   job->live.path);
}

/* The folder now holds the only copy, and a machine that is being debugged may go down. */
static bool flush(struct save_job *job)
{
	if (syncfs(job->dest.fd) != 0 && (errno == EIO || errno == ENOSPC || errno == EDQUOT))
		return error_errno(job->error, FTD_ERR_OUTPUT, "cannot flush %s", job->dest.path);
	return true;
}

static bool fill_folder(struct save_job *job)
{
	const struct ftd_save_options *options = &job->options;

	/* Early, before our own work is traced over the oldest records. A snapshot is still. */
	if (!options->follow && !options->snapshot)
		pause_tracing(job);

	uint64_t page_bytes = bytes_waiting(job);

	if (!prepare(job, page_bytes))
		return false;

	/* Symbols go first for the sake of a kill, unless they could take the pages' room. */
	bool symbols_first = dest_free_bytes(&job->dest) > page_bytes + SYMBOLS_ALLOWANCE;

	if (symbols_first && !options->follow)
		save_symbols(job);
	if (!check_memory(job))
		return false;

	bool complete =
		options->follow ? follow_to_the_end(job, symbols_first) : save_all_pages(job, true);

	save_pages_finish(job);
	if (options->follow)
		save_refresh(job);
	save_worst_case(job);
	complete = resume_tracing(job) && complete;
	save_clock_pair(job);
	if (!symbols_first)
		save_symbols(job);
	/* These are of the running boot. They come last, since a hung task can hold up /proc. */
	if (!job->earlier_boot) {
		save_log(job);
		save_tasks(job);
	}
	if (complete && check_memory(job))
		return flush(job);
	/* The pages that were read are gone from the kernel all the same. */
	if (job->summary.bytes)
		syncfs(job->dest.fd);
	return false;
}

/* Says what became of the records, which is what a user wants to know after a failure. */
static void explain_failure(struct save_job *job)
{
	struct ftd_error cause = *job->error;

	if (job->summary.bytes) {
		error_set(job->error, cause.code, "%s; %s holds the first %" PRIu64 " KiB of pages",
		          cause.message, job->dest.path, job->summary.bytes >> 10);
	} else {
		dest_discard(&job->dest);
		error_set(job->error, cause.code, "%s; nothing was saved", cause.message);
	}
}

static bool open_and_save(struct save_job *job, const char *path)
{
	if (!check_options(path, &job->options, job->error) ||
	    !live_open(&job->live, &job->options, job->error))
		return false;
	save_find_earlier_boots(job);
	if (job->earlier_boot && job->options.follow)
		return error_set(
			job->error, FTD_ERR_USAGE,
			"%s holds the last boot's records, which tracing into it would erase; save them without `.follow` first",
			job->live.path);
	if (!dest_create(&job->dest, path, job->error)) {
		dest_discard(&job->dest);
		return false;
	}

	bool complete = fill_folder(job);

	if (!complete)
		explain_failure(job);
	job->summary.cpus = (uint32_t)job->live.cpus.count;
	for (uint32_t i = 0; job->cpus && i < job->live.cpus.count; i++)
		job->summary.lost += job->cpus[i].lost;
	return complete;
}

bool save_run(const char *path, const struct ftd_save_options *options,
              struct ftd_save_summary *summary, struct ftd_error *error)
{
	struct ftd_error cause = { 0 };
	CLEANUP(close_job)
	struct save_job job = {
		.options = *options,
		.live = LIVE_CLOSED,
		.dest = DEST_CLOSED,
		.summary.size = sizeof(job.summary),
		.error = &cause,
	};
	bool complete = open_and_save(&job, path);

	*summary = job.summary;
	if (!complete)
		return error_copy(error, &cause);
	return true;
}
