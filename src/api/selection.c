#include "api/selection.h"

#include "analysis/prune.h"
#include "api/sized.h"
#include "base/c_locale.h"
#include "stream/select/select.h"

struct ftd_selection *ftd_selection_new(const struct ftd_capture *capture,
                                        const struct ftd_selection_options *options,
                                        struct ftd_error *error)
{
	USE_C_LOCALE; /* for its patterns and dates */
	struct ftd_selection_options known;

	if (!TAKE_SIZED(&known, options, error) ||
	    !check_flags(known.text_flags, KNOWN_TEXT_FLAGS, OPTION(text_flags), error))
		return NULL;
	struct ftd_selection *selection = calloc(1, sizeof(*selection));

	if (!selection) {
		error_no_memory(error);
		return NULL;
	}
	bool ok = selection_begin(selection, capture, &known, error) &&
	          (!(known.under || known.min_duration) || prune_calls(selection, &known, error)) &&
	          selection_finish(selection, &known, error);

	if (contents_check_memory(&capture->contents, error) && ok)
		return selection;
	ftd_selection_free(selection);
	return NULL;
}

void ftd_selection_free(struct ftd_selection *selection)
{
	if (selection)
		selection_free(selection);
	free(selection);
}

bool check_span_selection(const struct ftd_capture *capture, const struct ftd_selection *selection,
                          struct ftd_error *error)
{
	return !selection || selection->capture == capture ||
	       error_set(error, FTD_ERR_USAGE, "the selection was made for another capture");
}

bool check_selection(const struct ftd_capture *capture, const struct ftd_selection *selection,
                     struct ftd_error *error)
{
	return check_span_selection(capture, selection, error) &&
	       (!selection || !selection->least_duration ||
	        error_set(
			error, FTD_ERR_INPUT,
			"%s: there is no call graph for " OPTION(
				min_duration) " to choose from; enable the tracer function_graph, or ask for the latency of other spans",
			capture->contents.path));
}
