/* Findings, paths and what changed between two captures, for programs. */
#include "analysis/diff/diff.h"
#include "analysis/path.h"
#include "api/checks.h"
#include "output/answers/printers.h"

static struct spans *open_spans(const struct ftd_capture *capture,
                                const struct ftd_selection *selection, struct ftd_error *error)
{
	if (!check_selection(capture, selection, error))
		return NULL;
	return spans_new(capture, &(struct spans_options){ .selection = selection, .threads = 1 },
	                 error);
}

bool ftd_for_each_finding(const struct ftd_capture *capture, const struct ftd_selection *selection,
                          ftd_finding_fn *visit, void *context, struct ftd_error *error)
{
	CLEANUP(spans_free) struct spans *spans = open_spans(capture, selection, error);
	CLEANUP(why_free) struct why *why = spans ? why_new(spans, true, error) : NULL;

	if (!why)
		return false;
	while (spans_next(spans, UINT64_MAX))
		;
	const struct diagnosis *diagnosis = why_conclude(why, spans_time(spans), error);

	for (size_t i = 0; diagnosis && i < diagnosis->count; i++) {
		if (!visit_finding(capture, diagnosis, i, visit, context))
			break;
	}
	return diagnosis;
}

bool ftd_for_each_path_part(const struct ftd_capture *capture,
                            const struct ftd_selection *selection, int32_t pid, ftd_path_fn *visit,
                            void *context, struct ftd_error *error)
{
	CLEANUP(spans_free) struct spans *spans = open_spans(capture, selection, error);
	CLEANUP(path_free) struct task_path path = { spans, pid, visit, .context = context };

	if (!spans || !path_watch(&path, error))
		return false;
	while (!path.has_stopped && spans_next(spans, UINT64_MAX))
		;
	uint64_t end = spans_time(spans);

	return spans_finish(spans, error) && path_finish(&path, end, error);
}

bool ftd_for_each_change(const struct ftd_capture *good, const struct ftd_selection *good_selection,
                         const struct ftd_capture *bad, const struct ftd_selection *bad_selection,
                         ftd_change_fn *visit, void *context, struct ftd_error *error)
{
	CLEANUP(diff_free)
	struct diff diff = { .sides = { { good, .selection = good_selection },
		                        { bad, .selection = bad_selection } } };

	if (!take_span_selection(good, &diff.sides[GOOD].selection, error) ||
	    !take_span_selection(bad, &diff.sides[BAD].selection, error) ||
	    !diff_compare(&diff, &(struct parallel_loop){ 0 }, error))
		return false;
	for (size_t i = 0; i < diff.changes.count && visit(&diff.changes.items[i].is, context); i++)
		;
	return true;
}
