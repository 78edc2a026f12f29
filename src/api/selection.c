/* Making a selection, and what entry points ask of one. */
#include "analysis/narrow.h"
#include "api/checks.h"
#include "base/c_locale.h"
#include "stream/select/select.h"

static bool fill(struct ftd_selection **made, const struct ftd_capture *capture,
                 const struct ftd_selection_options *options, struct ftd_error *error)
{
	struct ftd_selection *selection = *made = calloc(1, sizeof(*selection));

	if (!selection)
		return error_no_memory(error);
	if (!selection_begin(selection, capture, options, error))
		return false;
	if ((options->under || options->min_duration) && !prune_calls(selection, options, error))
		return false;
	if (options->grep && !grep_records(selection, options, error))
		return false;
	return selection_finish(selection, options, error);
}

/* A span is judged by its own length, not by that of the call in which it began. */
static bool fill_for_spans(struct ftd_selection *selection, struct ftd_selection_options options,
                           struct ftd_error *error)
{
	const char *least = options.min_duration;

	if (!least || selection->least_duration)
		return true;
	options.min_duration = NULL;
	return fill(&selection->for_spans, selection->capture, &options, error) &&
	       parse_length(selection->capture, least, &selection->for_spans->least_duration,
	                    error);
}

struct ftd_selection *ftd_selection_new(const struct ftd_capture *capture,
                                        const struct ftd_selection_options *options,
                                        struct ftd_error *error)
{
	USE_C_LOCALE; /* for its patterns and dates */
	struct ftd_selection_options known;
	struct ftd_selection *selection;

	if (!TAKE_SIZED(&known, options, error) ||
	    !check_flags(known.text_flags, KNOWN_TEXT_FLAGS, "`.text_flags`", error))
		return NULL;
	bool ok =
		fill(&selection, capture, &known, error) && fill_for_spans(selection, known, error);

	if (contents_check_memory(&capture->contents, error) && ok)
		return selection;
	ftd_selection_free(selection);
	return NULL;
}

void ftd_selection_free(struct ftd_selection *selection)
{
	if (!selection)
		return;
	ftd_selection_free(selection->for_spans);
	selection_free(selection);
	free(selection);
}

static bool check_capture(const struct ftd_capture *capture, const struct ftd_selection *selection,
                          struct ftd_error *error)
{
	if (selection && selection->capture != capture)
		return error_set(error, FTD_ERR_USAGE,
		                 "the selection was made for another capture");
	return true;
}

bool check_selection(const struct ftd_capture *capture, const struct ftd_selection *selection,
                     struct ftd_error *error)
{
	if (!check_capture(capture, selection, error))
		return false;
	if (selection && selection->least_duration)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: there is no call graph for `.min_duration` to choose from; enable the tracer function_graph, or ask for the latency of other spans",
			capture->contents.path);
	return true;
}

bool take_span_selection(const struct ftd_capture *capture, const struct ftd_selection **selection,
                         struct ftd_error *error)
{
	if (*selection && (*selection)->for_spans)
		*selection = (*selection)->for_spans;
	return check_capture(capture, *selection, error);
}
