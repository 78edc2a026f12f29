/* `ftdecode info`: takes the census, and has it printed. */
#include "output/info/report.h"

static bool describe(struct report *report, struct write_job *job)
{
	if (!census_take(&report->census, &job->error))
		return false;
	if (job->selection)
		selection_warn_of_filter(job->selection);
	summary_finish(&report->census.total, job->capture, job->selection);
	job->summary = report->census.total;
	(job->options.output == FTD_OUTPUT_JSON ? report_json : report_screen)(report);
	return true;
}

bool write_info(const struct ftd_capture *capture, const struct ftd_info_options *options,
                struct ftd_summary *summary, struct ftd_error *error)
{
	unsigned flags = (unsigned)options->text_flags;
	struct write_job job = {
		.capture = capture,
		.selection = options->selection,
		.options = { .output = options->json ? FTD_OUTPUT_JSON : FTD_OUTPUT_TEXT,
		             .fd = options->fd,
		             .write = options->write,
		             .context = options->context,
		             /* JSON has escapes of its own. */
		             .text_flags = options->json ? flags & ~(unsigned)FTD_TEXT_ESCAPE
		                                         : flags | FTD_TEXT_ESCAPE },
	};
	struct report report = {
		.capture = capture,
		.census = { .capture = capture,
		            .selection = options->selection,
		            .progress = options->progress,
		            .context = options->context },
	};
	bool ok = sink_open(&job.sink, &capture->contents, &job.options, &job.error) &&
	          printout_open(&report.printout, &job) &&
	          (options->events ? list_events(&report.printout, options->events)
	                           : describe(&report, &job)) &&
	          contents_check_memory(&capture->contents, &job.error) &&
	          printout_finish(&report.printout);

	*summary = job.summary;
	census_free(&report.census);
	printout_free(&report.printout);
	sink_close(&job.sink);
	if (!ok)
		return error_copy(error, &job.error);
	return true;
}
