/* Spans, for programs. */
#include "analysis/spans.h"

#include "api/checks.h"

/* It lies in its engine's arena. */
struct ftd_span_reader {
	struct spans *spans;
	LIST(const struct ftd_span *) ended; /* by the last record, or by the end of the trace */
	size_t given;
	bool takes_partial, is_finished;
	struct ftd_error error;
};

static void queue_span(void *context, const struct ftd_span *span,
                       const struct ftd_record *record UNUSED)
{
	struct ftd_span_reader *reader = context;

	if ((span->fate != FTD_SPAN_WHOLE && !reader->takes_partial) ||
	    !spans_selects(reader->spans, span))
		return;
	const struct ftd_span **place = LIST_ADD(&reader->ended);

	if (model_allocated(&reader->spans->model, place) &&
	    model_name_calls(&reader->spans->model, span))
		*place = span;
}

struct ftd_span_reader *ftd_span_reader_new(const struct ftd_capture *capture,
                                            const struct ftd_selection *selection,
                                            const struct ftd_span_options *options,
                                            struct ftd_error *error)
{
	struct ftd_span_options known;

	if (!TAKE_SIZED(&known, options, error) ||
	    !check_flags(known.kinds, ALL_SPAN_KINDS, "`.kinds`", error) ||
	    !take_span_selection(capture, &selection, error))
		return NULL;
	struct spans *spans =
		spans_new(capture, &(struct spans_options){ selection, .threads = 1 }, error);
	struct ftd_span_reader *reader = spans ? model_alloc(&spans->model, sizeof(*reader)) : NULL;
	const struct span_watcher watcher = { known.kinds ? known.kinds : ALL_SPAN_KINDS,
		                              .context = reader, .end = queue_span };
	bool is_custom = known.begin || known.end || known.key;

	if (!spans || !spans_watch(spans, &watcher, error) ||
	    (is_custom && !spans_add_custom(spans, known.begin, known.end, known.key, error))) {
		spans_free(&spans);
		return NULL;
	}
	spans->model.keeps_ended = true;
	*reader = (struct ftd_span_reader){ spans, .takes_partial = known.partial };
	return reader;
}

void ftd_span_reader_free(struct ftd_span_reader *reader)
{
	if (!reader)
		return;
	struct spans *spans = reader->spans;

	free(reader->ended.items);
	spans_free(&spans);
}

const struct ftd_span *ftd_span_reader_next(struct ftd_span_reader *reader)
{
	while (reader->given == reader->ended.count && !reader->is_finished) {
		reader->given = reader->ended.count = 0;
		reader->is_finished = !spans_next(reader->spans, UINT64_MAX);
		if (reader->is_finished || UNLIKELY(reader->spans->model.out_of_memory))
			reader->is_finished |= !spans_finish(reader->spans, &reader->error);
	}
	if (reader->error.code || reader->given == reader->ended.count)
		return NULL;
	return reader->ended.items[reader->given++];
}

const struct ftd_error *ftd_span_reader_error(const struct ftd_span_reader *reader)
{
	return reader->error.code ? &reader->error : NULL;
}

bool ftd_for_each_span(const struct ftd_capture *capture, const struct ftd_selection *selection,
                       const struct ftd_span_options *options, ftd_span_fn *visit, void *context,
                       struct ftd_error *error)
{
	struct ftd_span_reader *reader = ftd_span_reader_new(capture, selection, options, error);
	const struct ftd_span *span;

	if (!reader)
		return false;
	while ((span = ftd_span_reader_next(reader)) && visit(span, context))
		;
	bool ok = error_check(&reader->error, error);

	ftd_span_reader_free(reader);
	return ok;
}
