/*
 * The order of the work.
 *
 * Reading a page consumes it. So all that can refuse the save, and all that decoding cannot do
 * without, comes before the first page. From then on the folder decodes at every moment.
 */
#include "save/save.h"

#define SYMBOLS_ALLOWANCE (64 << 20) /* kallsyms and BTF report no size; this is ample */

void save_warn(struct save_job *job, const char *format, ...)
{
	char *warning = job->summary.warning;
	char addition[256];
	size_t used = strlen(warning);

	PRINT_ARGUMENTS(addition, sizeof(addition), format);
	if (!strstr(warning, addition))
		snprintf(warning + used, sizeof(job->summary.warning) - used, "%s%s",
		         used ? "; " : "", addition);
}

void save_warn_missing(struct save_job *job, const char *name, const char *cost)
{
	job->out_of_memory |= errno == ENOMEM;
	save_warn(job, "could not save %s (%m), so %s", name, cost);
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

static bool check_room(struct save_job *job, uint64_t needed)
{
	uint64_t available = dest_free_bytes(job);

	if (needed <= available)
		return true;
	return error_set(&job->error, FTD_ERR_OUTPUT,
	                 "%s has room for %ju KiB, but the pages need up to %ju KiB",
	                 job->dest_path, (uintmax_t)available >> 10, (uintmax_t)needed >> 10);
}

static bool check_memory(struct save_job *job)
{
	if (job->out_of_memory)
		return error_no_memory(&job->error);
	return true;
}

/* Saves what decoding needs. The room is checked again since the formats take some megabytes. */
static bool prepare(struct save_job *job, uint64_t page_bytes)
{
	if (!check_room(job, page_bytes))
		return false;
	if (job->earlier_boot)
		save_warn(job, "the buffer is from an earlier boot, so real times are unknown");
	save_task_names(job);
	save_clock_pair(job);
	return prepare_pages(job) && save_descriptions(job) && check_memory(job) &&
	       check_room(job, page_bytes);
}

/* Ends with a pause, so that all CPUs stop at one moment and the counts of losses are final. */
static void follow_to_the_end(struct save_job *job, bool symbols_first)
{
	if (follow_buffers(job, symbols_first)) {
		pause_tracing(job);
		save_all_pages(job);
	}
	save_stats(job, job->error.code ? NULL : &job->error);
}

/* The folder now holds the only copy, and a machine that is being debugged may go down. */
static void flush(struct save_job *job)
{
	if (syncfs(job->dest) != 0 && (errno == EIO || errno == ENOSPC || errno == EDQUOT))
		error_errno(&job->error, FTD_ERR_OUTPUT, "cannot flush %s", job->dest_path);
}

/* Leaves any failure in the job's error. */
static void fill_folder(struct save_job *job)
{
	bool follows = job->options.follow;

	/* Early, before our own work is traced over the oldest records. A snapshot is still. */
	if (!follows && !job->options.snapshot)
		pause_tracing(job);
	uint64_t page_bytes = bytes_waiting(job);

	if (!prepare(job, page_bytes))
		return;
	/* Symbols go first for the sake of a kill, unless they could take the pages' room. */
	bool symbols_first = dest_free_bytes(job) > page_bytes + SYMBOLS_ALLOWANCE;

	if (symbols_first && !follows)
		save_symbols(job);
	if (!check_memory(job))
		return;
	if (follows)
		follow_to_the_end(job, symbols_first);
	else
		save_all_pages(job);
	finish_pages(job);
	if (follows)
		save_refresh(job);
	save_worst_case(job);
	resume_tracing(job);
	save_clock_pair(job);
	if (!symbols_first)
		save_symbols(job);
	/* These are of the running boot. They come last, since a hung task can hold up /proc. */
	if (!job->earlier_boot) {
		save_log(job);
		save_tasks(job);
	}
	if (!job->error.code && check_memory(job))
		flush(job);
	else if (job->summary.bytes) /* they are gone from the kernel all the same */
		syncfs(job->dest);
}

/* Says what became of the records, which is what a user wants to know after a failure. */
static void explain_failure(struct save_job *job)
{
	struct ftd_error cause = job->error;

	if (job->summary.bytes)
		error_set(&job->error, cause.code, "%s; %s holds the first %ju KiB of pages",
		          cause.message, job->dest_path, (uintmax_t)job->summary.bytes >> 10);
	else
		error_set(&job->error, cause.code, "%s; nothing was saved", cause.message);
}

bool save_run(const char *path, const struct ftd_save_options *options,
              struct ftd_save_summary *summary, struct ftd_error *error)
{
	struct save_job job = { *options, .paused_switch = -1, .dest_path = path, .dest = -1 };

	if (check_options(path, options, &job.error) && tracefs_open(&job) && dest_create(&job)) {
		fill_folder(&job);
		resume_tracing(&job);
		job.summary.cpus = (uint32_t)job.cpus.count;
		if (job.error.code)
			explain_failure(&job);
	}
	if (job.error.code && !job.summary.bytes)
		dest_discard(&job);
	*summary = job.summary;
	close_descriptor(&job.dest);
	free(job.cpus.items);
	free(job.page);
	free(job.cmdlines);
	free(job.tgids);
	return error_check(&job.error, error);
}
