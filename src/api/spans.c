/* Spans, for programs. */
#include "analysis/spans.h"

#include "api/selection.h"
#include "api/sized.h"
#include "base/list.h"

struct ftd_span_reader {
	struct spans *spans;
	LIST(const struct ftd_span *) ended; /* by the last record, or by the end of the trace */
	size_t given;
	bool takes_partial, is_finished;
	struct ftd_error error;
};

static void queue_span(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct ftd_span_reader *reader = context;

	(void)record;
	if ((span->fate != FTD_SPAN_WHOLE && !reader->takes_partial) ||
	    !spans_selects(reader->spans, span))
		return;
	const struct ftd_span **place = LIST_ADD(&reader->ended);

	if (place && spans_name_calls(reader->spans, span))
		*place = span;
	else
		error_no_memory(&reader->error);
}

static bool start(struct ftd_span_reader *reader, const struct ftd_capture *capture,
                  const struct ftd_selection *selection, const struct ftd_span_options *options,
                  struct ftd_error *error)
{
	const struct spans_options reading = { .selection = selection,
		                               .threads = 1,
		                               .keeps_ended = true };
	const struct span_watcher watcher = { .kinds = options->kinds ? options->kinds
		                                                      : span_kinds_all(),
		                              .context = reader,
		                              .end = queue_span };

	reader->takes_partial = options->partial;
	reader->spans = spans_new(capture, &reading, error);
	if (!reader->spans || !spans_watch(reader->spans, &watcher, error))
		return false;
	if (!options->begin && !options->end && !options->key)
		return true;
	return spans_add_custom(reader->spans, options->begin, options->end, options->key, error);
}

struct ftd_span_reader *ftd_span_reader_new(const struct ftd_capture *capture,
                                            const struct ftd_selection *selection,
                                            const struct ftd_span_options *options,
                                            struct ftd_error *error)
{
	struct ftd_span_options known;

	if (!TAKE_SIZED(&known, options, error) ||
	    !check_flags(known.kinds, span_kinds_all(), "`.kinds`", error) ||
	    !take_span_selection(capture, &selection, error))
		return NULL;
	struct ftd_span_reader *reader = calloc(1, sizeof(*reader));

	if (!reader) {
		error_no_memory(error);
		return NULL;
	}
	if (start(reader, capture, selection, &known, error))
		return reader;
	ftd_span_reader_free(reader);
	return NULL;
}

void ftd_span_reader_free(struct ftd_span_reader *reader)
{
	if (!reader)
		return;
	spans_free(&reader->spans);
	free(reader->ended.items);
	free(reader);
}

const struct ftd_span *ftd_span_reader_next(struct ftd_span_reader *reader)
{
	while (reader->given == reader->ended.count && !reader->is_finished &&
	       !reader->error.code) {
		reader->given = reader->ended.count = 0;
		spans_reuse_ended(reader->spans);
		reader->is_finished = !spans_next(reader->spans, UINT64_MAX);
		if (reader->is_finished && !reader->error.code)
			spans_finish(reader->spans, &reader->error);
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
	bool has_failed = ftd_span_reader_error(reader);

	if (has_failed)
		error_copy(error, &reader->error);
	ftd_span_reader_free(reader);
	return !has_failed;
}
