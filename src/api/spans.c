/* Spans, for programs. */
#include "analysis/spans.h"

#include "api/selection.h"
#include "api/sized.h"

struct visitor {
	struct spans *spans;
	bool takes_partial, has_stopped;
	ftd_span_fn *visit;
	void *context;
};

static void give_span(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct visitor *visitor = context;

	(void)record;
	if (visitor->has_stopped || (span->fate != FTD_SPAN_WHOLE && !visitor->takes_partial) ||
	    !spans_selects(visitor->spans, span))
		return;
	visitor->has_stopped =
		!spans_name_calls(visitor->spans, span) || !visitor->visit(span, visitor->context);
}

bool ftd_for_each_span(const struct ftd_capture *capture, const struct ftd_selection *selection,
                       const struct ftd_span_options *options, ftd_span_fn *visit, void *context,
                       struct ftd_error *error)
{
	struct ftd_span_options known;

	if (!TAKE_SIZED(&known, options, error) ||
	    !check_flags(known.kinds, span_kinds_all(), OPTION(kinds), error) ||
	    !take_span_selection(capture, &selection, error))
		return false;
	struct visitor visitor = { .takes_partial = known.partial,
		                   .visit = visit,
		                   .context = context };
	const struct span_watcher watcher = { .kinds = known.kinds ? known.kinds : span_kinds_all(),
		                              .context = &visitor,
		                              .end = give_span };
	CLEANUP(spans_free)
	struct spans *spans = spans_new(
		capture, &(struct spans_options){ .selection = selection, .threads = 1 }, error);

	if (!spans || !spans_watch(spans, &watcher, error) ||
	    ((known.begin || known.end || known.key) &&
	     !spans_add_custom(spans, known.begin, known.end, known.key, error)))
		return false;
	visitor.spans = spans;
	while (!visitor.has_stopped && spans_next(spans, UINT64_MAX))
		;
	return spans_finish(spans, error);
}
