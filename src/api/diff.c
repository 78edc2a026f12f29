/* What changed between two captures, for programs. */
#include "analysis/diff/diff.h"

#include "api/selection.h"

static bool measure(struct diff *diff, enum which side, const struct ftd_selection *selection,
                    struct ftd_error *error)
{
	const struct ftd_capture *capture = diff->sides[side].capture;

	if (!take_span_selection(capture, &selection, error))
		return false;
	CLEANUP(spans_free)
	struct spans *spans =
		spans_new(capture, &(struct spans_options){ .selection = selection }, error);

	return spans && diff_measure(diff, side, spans, NULL, NULL, error) &&
	       contents_check_memory(&capture->contents, error);
}

bool ftd_for_each_change(const struct ftd_capture *good, const struct ftd_selection *good_selection,
                         const struct ftd_capture *bad, const struct ftd_selection *bad_selection,
                         ftd_change_fn *visit, void *context, struct ftd_error *error)
{
	CLEANUP(diff_free)
	struct diff diff = { .sides = { { .capture = good }, { .capture = bad } } };

	if (!measure(&diff, GOOD, good_selection, error) ||
	    !measure(&diff, BAD, bad_selection, error) || !diff_judge(&diff, error))
		return false;
	for (size_t i = 0; i < diff.changes.count && visit(&diff.changes.items[i].is, context); i++)
		;
	return true;
}
