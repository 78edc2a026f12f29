/* The life of one span. Those that have ended are kept for later use. */
#include "analysis/spans/engine.h"

void span_set_name(struct model *model, struct open_span *span, struct view name)
{
	span->own_name = model_allocated(model, strndup(name.data, name.size));
	if (span->own_name)
		span->is.name = span->own_name;
}

struct open_span *span_measure(struct open_span *span, enum ftd_span_fate fate, uint64_t end)
{
	if (fate == FTD_SPAN_WHOLE && UNLIKELY(span->began_unseen || end < span->is.start))
		fate = span->began_unseen ? FTD_SPAN_NO_BEGIN : FTD_SPAN_VOID;
	span->is.fate = fate;
	span->is.end = MAX(MAX(end, span->is.end), span->is.start);
	span->is.duration = span->is.end - span->is.start;
	return span;
}

void span_make_spare(struct model *model, struct open_span *span)
{
	if (UNLIKELY(span->own_name || span->first)) {
		free(span->own_name);
		free(span->first);
	}
	span->next_spare = model->spare_spans;
	model->spare_spans = span;
}

void span_release(struct model *model, struct open_span *span, const struct ftd_record *record)
{
	struct ftd_span *is = &span->is;

	if (UNLIKELY(model->cut_kinds & FTD_SPAN_BIT(is->kind)) &&
	    (is->fate == FTD_SPAN_WHOLE || is->fate == FTD_SPAN_OPEN))
		is->fate = FTD_SPAN_VOID;
	span->passes |= record && model->record_passes;
	is->children = MIN(is->children, is->duration);
	is->off_cpu = MIN(is->off_cpu, is->duration);
	if (is->parent) {
		struct ftd_span *parent = (struct ftd_span *)is->parent;

		parent->children += is->fate == FTD_SPAN_WHOLE ? is->duration : 0;
		parent->end = MAX(parent->end, is->end); /* it is known to have lasted this long */
	}
	if (UNLIKELY(is->fate == FTD_SPAN_NO_END))
		model->abandoned |= FTD_SPAN_BIT(is->kind);
	for (struct span_watcher *each = model->watchers[is->kind]; each; each = each->next) {
		if (each->end && !model->out_of_memory &&
		    (!span->is_duplicate || each->wants_duplicates))
			each->end(each->context, is, record);
	}
	if (UNLIKELY(model->keeps_ended)) {
		span->next_spare = model->ended_spans;
		model->ended_spans = span;
	} else {
		span_make_spare(model, span);
	}
}
