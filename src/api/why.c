/* Findings and paths, for programs. */
#include "analysis/path.h"
#include "api/selection.h"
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
