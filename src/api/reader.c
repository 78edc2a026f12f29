/* Reading records one by one, and rendering them. */
#include "api/checks.h"
#include "stream/merge.h"
#include "text/line.h"

/* What rendering with one set of flags needs. */
struct line_maker {
	struct line_maker *older;
	unsigned flags;
	struct columns columns;
	struct renderer *renderer;
};

struct ftd_reader {
	struct merge merge;
	struct lane *given; /* whose head was handed out last, and has yet to be replaced */
	struct line_maker *makers;
	struct text line;
};

struct ftd_reader *ftd_reader_new(const struct ftd_capture *capture,
                                  const struct ftd_selection *selection, struct ftd_error *error)
{
	if (!check_selection(capture, selection, error))
		return NULL;
	struct ftd_reader *reader = calloc(1, sizeof(*reader));

	if (allocated(reader, error) &&
	    merge_init(&reader->merge, capture, selection, LANES_NAMED, error))
		return reader;
	ftd_reader_free(reader);
	return NULL;
}

void ftd_reader_free(struct ftd_reader *reader)
{
	if (!reader)
		return;
	while (reader->makers) {
		struct line_maker *maker = reader->makers;

		reader->makers = maker->older;
		renderer_free(maker->renderer);
		free(maker);
	}
	text_free(&reader->line);
	merge_free(&reader->merge);
	free(reader);
}

void ftd_seek(struct ftd_reader *reader, uint64_t time)
{
	struct lanes *shared = &reader->merge.shared;
	const struct epoch_list *runs = &shared->capture->index->epochs;
	struct moment target = { 0, time };

	if (time && index_build(shared->capture, &shared->io.error)) {
		for (size_t i = 0; i < runs->count; i++) {
			target.epoch = runs->items[i].number;
			if (runs->items[i].times.last >= time &&
			    (!shared->selection || target.epoch >= shared->selection->least.epoch))
				break;
		}
	}
	reader->given = NULL;
	merge_seek(&reader->merge, target);
}

void ftd_rewind(struct ftd_reader *reader)
{
	ftd_seek(reader, 0);
}

HOT_INLINE struct lane *settle(struct ftd_reader *reader)
{
	struct lanes *shared = &reader->merge.shared;

	if (reader->given)
		merge_advance(&reader->merge, reader->given);
	struct lane *lane = merge_winner(&reader->merge);

	if (UNLIKELY(!lane) && lanes_check(shared, &shared->io.error) && shared->selection)
		selection_warn_of_filter(shared->selection);
	return lane;
}

const struct ftd_record *ftd_peek(struct ftd_reader *reader)
{
	struct lane *lane = settle(reader);

	reader->given = NULL;
	return lane ? &lane->head : NULL;
}

const struct ftd_record *ftd_next(struct ftd_reader *reader)
{
	reader->given = settle(reader);
	return reader->given ? &reader->given->head : NULL;
}

const struct ftd_error *ftd_reader_error(const struct ftd_reader *reader)
{
	return reader->merge.shared.io.error.code ? &reader->merge.shared.io.error : NULL;
}

bool ftd_for_each(const struct ftd_capture *capture, const struct ftd_selection *selection,
                  ftd_record_fn *visit, void *context, struct ftd_error *error)
{
	struct ftd_reader *reader = ftd_reader_new(capture, selection, error);
	const struct ftd_record *record;

	while (reader && (record = ftd_next(reader)) && visit(record, context))
		;
	bool ok = reader && merge_check(&reader->merge, error);

	ftd_reader_free(reader);
	return ok;
}

static struct renderer *add_maker(struct ftd_reader *reader, unsigned flags,
                                  struct ftd_error *error)
{
	AUTO_FREE struct line_maker *maker = malloc(sizeof(*maker));

	if (!maker || (!reader->line.start && !text_init(&reader->line, MAX_LINE_SIZE)))
		return allocated(NULL, error);
	*maker = (struct line_maker){ .older = reader->makers, .flags = flags };
	if (!check_flags(flags, KNOWN_TEXT_FLAGS, "flags", error) ||
	    !columns_init(&maker->columns, reader->merge.shared.capture, flags, error))
		return NULL;
	maker->renderer = renderer_new(&maker->columns);
	if (!allocated(maker->renderer, error))
		return NULL;
	reader->makers = maker;
	maker = NULL;
	return reader->makers->renderer;
}

/* Each set of flags keeps its renderer, so that a caller may alternate between them. */
static struct renderer *start_line(struct ftd_reader *reader, unsigned flags,
                                   struct ftd_error *error)
{
	text_clear(&reader->line);
	flags &= ~(unsigned)(FTD_TEXT_ESCAPE | FTD_TEXT_NO_COLUMNS | FTD_TEXT_COLOR);
	for (struct line_maker *maker = reader->makers; maker; maker = maker->older) {
		if (maker->flags == flags)
			return maker->renderer;
	}
	return add_maker(reader, flags, error);
}

static const char *end_line(struct ftd_reader *reader, struct ftd_error *error)
{
	*reader->line.at = '\0';
	if (!contents_check_memory(&reader->merge.shared.capture->contents, error))
		return NULL;
	if (!reader->line.overflowed)
		return reader->line.start;
	error_set(error, FTD_ERR_LIMIT, "the record's text is past the limit of %u MiB",
	          MAX_LINE_SIZE >> 20);
	return NULL;
}

const char *ftd_render(struct ftd_reader *reader, const struct ftd_record *record, unsigned flags,
                       struct ftd_error *error)
{
	struct renderer *renderer = start_line(reader, flags, error);

	if (!renderer)
		return NULL;
	if (flags & FTD_TEXT_NO_COLUMNS && record->event)
		render_body(renderer, record, event_style(record->event), &reader->line);
	else
		render_line(renderer, record, &reader->line);
	if (flags & FTD_TEXT_ESCAPE)
		escape_controls(&reader->line, reader->line.start);
	return end_line(reader, error);
}

const char *ftd_render_field(struct ftd_reader *reader, const struct ftd_field *field,
                             const struct ftd_record *record, struct ftd_error *error)
{
	if (!field || field->event != record->event) {
		error_set(error, FTD_ERR_USAGE, "the field is not of the record's event");
		return NULL;
	}
	struct renderer *renderer = start_line(reader, 0, error);

	if (!renderer)
		return NULL;
	render_field_as_printed(renderer, record, field, &reader->line);
	return end_line(reader, error);
}
