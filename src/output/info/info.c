/* `ftdecode info`: takes the census, and has it printed. */
#include "base/c_locale.h"
#include "output/info/report.h"
#include "stream/select/event_names.h"

static bool choose_events(struct write_job *job, const char *patterns, bool *chosen)
{
	USE_C_LOCALE;
	const struct catalog *catalog = job->capture->catalog;
	const bool *selected = job->selection ? job->selection->events : NULL;

	for (size_t i = 0; i < catalog->count; i++)
		chosen[i] = !selected || selected[i];
	return select_events(catalog, patterns, chosen, &job->error);
}

static bool list_events(struct report *report, struct write_job *job, const char *patterns)
{
	AUTO_FREE bool *chosen = malloc((job->capture->catalog->count + 1) * sizeof(bool));

	if (!chosen)
		return error_no_memory(&job->error);
	if (!choose_events(job, patterns, chosen))
		return false;
	report_events(report, chosen, job->options.output == FTD_OUTPUT_JSON);
	return true;
}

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
	          (options->events ? list_events(&report, &job, options->events)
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
