/* The calls that write a whole output. */
#include "api/checks.h"
#include "output/job.h"

static bool run_job(const struct ftd_capture *capture, const struct ftd_selection *selection,
                    const struct ftd_question *question, const struct ftd_write_options *options,
                    struct ftd_summary *summary, struct ftd_error *error)
{
	struct write_job job = { .capture = capture, .selection = selection, .question = question };
	bool selects_spans =
		question && (question->topic == FTD_ASK_LATENCY || question->topic == FTD_ASK_DIFF);

	if (!TAKE_SIZED(&job.options, options, error) || !CHECK_SIZED(summary, error) ||
	    !check_flags(job.options.text_flags, KNOWN_TEXT_FLAGS, "`.text_flags`", error) ||
	    !(selects_spans ? take_span_selection(capture, &job.selection, error)
	                    : check_selection(capture, selection, error)))
		return false;
	bool ok = write_output(&job);

	give_sized(summary, &job.summary, sizeof(job.summary));
	if (question && question->topic == FTD_ASK_DIFF)
		give_sized(question->good_summary, &job.good_summary, sizeof(job.good_summary));
	if (!ok && contents_check_memory(&capture->contents, error))
		error_copy(error, &job.error);
	return ok;
}

bool ftd_write(const struct ftd_capture *capture, const struct ftd_selection *selection,
               const struct ftd_write_options *options, struct ftd_summary *summary,
               struct ftd_error *error)
{
	return run_job(capture, selection, NULL, options, summary, error);
}

static bool take_good_capture(struct ftd_question *question, struct ftd_error *error)
{
	if (question->topic != FTD_ASK_DIFF)
		return true;
	if (!question->good)
		return error_set(error, FTD_ERR_USAGE, "a diff needs a second capture, in `.good`");
	return CHECK_SIZED(question->good_summary, error) &&
	       take_span_selection(question->good, &question->good_selection, error);
}

bool ftd_answer(const struct ftd_capture *capture, const struct ftd_selection *selection,
                const struct ftd_question *question, const struct ftd_write_options *options,
                struct ftd_summary *summary, struct ftd_error *error)
{
	struct ftd_question known;

	return TAKE_SIZED(&known, question, error) && take_good_capture(&known, error) &&
	       run_job(capture, selection, &known, options, summary, error);
}

bool ftd_write_info(const struct ftd_capture *capture, const struct ftd_info_options *options,
                    struct ftd_summary *summary, struct ftd_error *error)
{
	struct ftd_info_options known;
	struct ftd_summary totals = { 0 };

	if (!TAKE_SIZED(&known, options, error) || !CHECK_SIZED(summary, error) ||
	    !check_flags(known.text_flags, KNOWN_TEXT_FLAGS, "`.text_flags`", error) ||
	    !check_selection(capture, known.selection, error))
		return false;
	bool ok = write_info(capture, &known, &totals, error);

	summary_finish(&totals, capture, known.selection);
	give_sized(summary, &totals, sizeof(totals));
	return contents_check_memory(&capture->contents, error) && ok;
}
