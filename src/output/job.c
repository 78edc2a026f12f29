#include "output/job.h"

#include "base/threads.h"
#include "text/line.h"

bool job_report_progress(struct write_job *job, double done)
{
	return !job->options.progress || job->options.progress(done, job->options.context) ||
	       error_set(&job->error, FTD_ERR_CANCELLED, "cancelled");
}

bool job_accept_damage(struct write_job *job, const struct ftd_record *damage)
{
	CLEANUP(text_free) struct text words = { 0 };

	if (!job->options.strict)
		return true;
	if (!text_init(&words, sizeof(job->error.message)))
		return error_no_memory(&job->error);
	describe_damage(job->capture, damage, &words);
	return error_set(&job->error, FTD_ERR_DAMAGE,
	                 "%s: CPU %u has damage (%s) %.*s; without --strict, the rest is decoded",
	                 cpu_at(job->capture, damage->lane)->pages.path, damage->cpu,
	                 ftd_damage_name(damage->damage), (int)MIN(text_size(&words), 300),
	                 words.start);
}

bool job_check_outcome(struct write_job *job)
{
	struct symbols *symbols = &job->capture->facts->symbols;

	if (symbols->loaded && symbols->error.code)
		return error_copy(&job->error, &symbols->error);
	if (job->summary.records || !job->summary.damaged ||
	    (job->selection && job->capture->has_records))
		return true;
	return error_set(
		&job->error, FTD_ERR_INPUT,
		"%s: no record could be decoded; check that these are raw pages with their own formats, or try --endian and --page-size",
		job->capture->contents.path);
}

static bool check_options(struct write_job *job)
{
	const struct ftd_write_options *options = &job->options;

	if ((unsigned)options->output > FTD_OUTPUT_CAPTURE)
		return error_set(&job->error, FTD_ERR_USAGE, "there is no such kind of output");
	if (options->level < ZSTD_minCLevel() || options->level > ZSTD_maxCLevel())
		return error_set(&job->error, FTD_ERR_USAGE,
		                 "the level must be at most %d, and at least %d", ZSTD_maxCLevel(),
		                 ZSTD_minCLevel());
	if (!threads_check(options->threads, &job->error))
		return false;
	if (job->selection && job->selection->capture != job->capture)
		return error_set(&job->error, FTD_ERR_USAGE,
		                 "the selection was made for another capture");
	if (options->output == FTD_OUTPUT_CAPTURE && (!options->path || options->compress))
		return error_set(
			&job->error, FTD_ERR_USAGE,
			"a capture is a folder, which is not compressed; name a new one with -o");
	return true;
}

static bool mind_terminal(struct write_job *job)
{
	if (!isatty(job->sink.fd))
		return true;
	job->options.text_flags |= FTD_TEXT_ESCAPE;
	return (!job->options.compress && job->options.output != FTD_OUTPUT_DAT) ||
	       error_set(
		       &job->error, FTD_ERR_USAGE,
		       "this output is binary, and would garble the terminal; name a file with -o");
}

static bool run(struct write_job *job)
{
	static bool (*const writers[])(struct write_job * job) = {
		[FTD_OUTPUT_TEXT] = write_text,
		[FTD_OUTPUT_JSON] = write_json,
		[FTD_OUTPUT_TIMELINE] = write_timeline,
		[FTD_OUTPUT_DAT] = write_dat,
	};

	if (job->options.output == FTD_OUTPUT_CAPTURE)
		return write_folder(job);
	bool ok = sink_open(&job->sink, &job->capture->contents, &job->options, &job->error) &&
	          mind_terminal(job) && writers[job->options.output](job) &&
	          job_check_outcome(job) && job_report_progress(job, 1) &&
	          sink_commit(&job->sink, &job->error);

	job->summary.bytes = job->sink.bytes;
	sink_close(&job->sink);
	return ok;
}

bool ftd_write(const struct ftd_capture *capture, const struct ftd_selection *selection,
               const struct ftd_write_options *options, struct ftd_summary *summary,
               struct ftd_error *error)
{
	struct write_job job = { .capture = capture,
		                 .selection = selection,
		                 .options.size = sizeof(job.options),
		                 .summary.size = sizeof(job.summary) };

	copy_sized(&job.options, options);
	bool ok = check_options(&job) && run(&job);

	copy_sized(summary, &job.summary);
	return ok || error_copy(error, &job.error);
}
