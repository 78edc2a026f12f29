/* Runs a job: finds its writer, checks its options, and opens and commits its sink. */

#include "base/threads.h"
#include "output/answers/printers.h"

#define OUTPUT(output) (1U << FTD_OUTPUT_##output)
#define TABLES (OUTPUT(TEXT) | OUTPUT(JSON) | OUTPUT(CSV))

typedef bool writer_fn(struct write_job *job);

static const struct {
	writer_fn *write; /* NULL if records cannot be written so */
	bool is_binary, needs_times;
} outputs[] = {
	[FTD_OUTPUT_TEXT] = { .write = write_text },
	[FTD_OUTPUT_JSON] = { .write = write_json },
	[FTD_OUTPUT_TIMELINE] = { write_timeline, .needs_times = true },
	[FTD_OUTPUT_DAT] = { write_dat, .is_binary = true },
	[FTD_OUTPUT_CAPTURE] = { write_folder, .is_binary = true },
	[FTD_OUTPUT_CSV] = { .write = write_csv },
	[FTD_OUTPUT_PERFETTO] = { write_perfetto, .is_binary = true, .needs_times = true },
	[FTD_OUTPUT_FOLDED] = { .write = NULL },
	[FTD_OUTPUT_FLAME] = { .write = NULL },
};

static const struct {
	answer_fn *write;
	unsigned kinds;
	bool needs_times;
} answers[] = {
	[FTD_ASK_STATE] = { write_state, TABLES, .needs_times = true },
	[FTD_ASK_LATENCY] = { write_latency, TABLES, .needs_times = true },
	[FTD_ASK_PROFILE] = { write_profile, .kinds = TABLES | OUTPUT(FOLDED) | OUTPUT(FLAME) },
	[FTD_ASK_COUNT] = { write_count, .kinds = TABLES },
	[FTD_ASK_DIFF] = { write_diff, .kinds = TABLES },
	[FTD_ASK_WHY] = { write_why, TABLES, .needs_times = true },
};

static bool check_kind(struct write_job *job)
{
	const struct ftd_question *question = job->question;
	unsigned kind = job->options.output;

	if (kind >= ARRAY_SIZE(outputs))
		return error_set(&job->error, FTD_ERR_USAGE, "there is no such kind of output");
	if (question && (unsigned)question->topic >= ARRAY_SIZE(answers))
		return error_set(&job->error, FTD_ERR_USAGE, "there is no such kind of question");
	if (question ? answers[question->topic].kinds >> kind & 1 : outputs[kind].write != NULL)
		return true;
	return error_set(&job->error, FTD_ERR_USAGE,
	                 outputs[kind].write
	                         ? "an answer is written as text, JSON or CSV"
	                         : "only a profile is written as folded stacks or a flame graph");
}

static bool check_whole(struct write_job *job, const struct ftd_capture *capture)
{
	if (job->options.strict && capture->contents.damaged)
		return error_set(&job->error, FTD_ERR_DAMAGE,
		                 "%s is damaged; without `.strict`, what is left is decoded",
		                 capture->contents.path);
	return true;
}

/* The sink keeps away only from the job's own capture. */
static bool check_good_capture(struct write_job *job)
{
	const struct ftd_capture *good = job->question ? job->question->good : NULL;

	if (!good)
		return true;
	if (!sink_guard(&job->sink, &good->contents, &job->error))
		return false;
	return check_whole(job, good);
}

/* A call graph in text has each call's duration, but often no times. */
static bool check_times(struct write_job *job)
{
	const struct ftd_question *question = job->question;
	bool needs_times = question ? answers[question->topic].needs_times
	                            : outputs[job->options.output].needs_times;

	if (job->options.text_flags & (FTD_TEXT_NS | FTD_TEXT_RELATIVE | FTD_TEXT_GRAPH_COLUMNS))
		needs_times = true;
	if (!needs_times || !job->capture->facts->lacks_times)
		return true;
	return error_set(
		&job->error, FTD_ERR_INPUT,
		"%s is a call graph with no times, so its calls can only be printed, pruned, counted and profiled; trace with the option funcgraph-abstime",
		job->capture->contents.path);
}

static bool check_options(struct write_job *job)
{
	const struct ftd_write_options *options = &job->options;

	if (options->level < ZSTD_minCLevel() || options->level > ZSTD_maxCLevel())
		return error_set(&job->error, FTD_ERR_USAGE,
		                 "the level must be at most %d, and at least %d", ZSTD_maxCLevel(),
		                 ZSTD_minCLevel());
	if (options->output == FTD_OUTPUT_CAPTURE && (!options->path || options->compress))
		return error_set(
			&job->error, FTD_ERR_USAGE,
			"a capture is a folder, which is not compressed; name a new one with `.path`");
	return check_whole(job, job->capture) && threads_check(options->threads, &job->error);
}

static bool check_terminal(struct write_job *job)
{
	if (outputs[job->options.output].is_binary)
		job->options.text_flags &= ~(unsigned)FTD_TEXT_ESCAPE;
	if (!isatty(job->sink.fd))
		return true;
	job->options.text_flags |= FTD_TEXT_ESCAPE;
	if (!job->options.compress && !outputs[job->options.output].is_binary)
		return true;
	return error_set(
		&job->error, FTD_ERR_USAGE,
		"this output is binary, and would garble the terminal; name a file with `.path`");
}

static bool write_answer(struct write_job *job)
{
	enum ftd_output output = job->options.output;
	bool is_document = output == FTD_OUTPUT_JSON || output == FTD_OUTPUT_CSV;
	CLEANUP(printout_free) struct printout printout = { 0 };
	struct document doc = { .printout = &printout };

	if (!printout_open(&printout, job))
		return false;
	if (is_document)
		doc_object(&doc, NULL);
	if (!answers[job->question->topic].write(job, &doc))
		return false;
	if (is_document)
		doc_end(&doc);
	return printout_finish(&printout);
}

static bool run_writer(struct write_job *job)
{
	writer_fn *write = job->question ? write_answer : outputs[job->options.output].write;

	if (job->options.output == FTD_OUTPUT_CAPTURE)
		return write(job);
	bool ok = sink_open(&job->sink, &job->capture->contents, &job->options, &job->error) &&
	          check_good_capture(job) && check_terminal(job) && write(job) &&
	          job_check_outcome(job) && job_report_progress(job, 1) &&
	          sink_commit(&job->sink, &job->error);

	job->summary.bytes = job->sink.bytes;
	sink_close(&job->sink);
	return ok;
}

bool write_output(struct write_job *job)
{
	bool ok = check_kind(job) && check_times(job) && check_options(job) && run_writer(job);

	summary_finish(&job->summary, job->capture, job->selection);
	return ok;
}
