#include "stream/merge.h"

struct ftd_reader *ftd_reader_new(const struct ftd_capture *capture,
                                  const struct ftd_selection *selection, struct ftd_error *error)
{
	if (selection && selection->capture != capture) {
		error_set(error, FTD_ERR_USAGE, "the selection was made for another capture");
		return NULL;
	}
	struct ftd_reader *reader = calloc(1, sizeof(*reader));

	if (reader && lanes_init(&reader->shared, capture, selection)) {
		for (reader->leaves = 1; reader->leaves < cpu_count(capture);)
			reader->leaves *= 2;
		reader->lanes = calloc(reader->leaves, sizeof(*reader->lanes));
		reader->tree = calloc(2 * reader->leaves, sizeof(*reader->tree));
	}
	if (!reader || !reader->lanes || !reader->tree) {
		ftd_reader_free(reader);
		error_no_memory(error);
		return NULL;
	}
	for (; reader->count < cpu_count(capture); reader->count++)
		lane_init(&reader->lanes[reader->count], &reader->shared, reader->count,
		          cpu_count(capture));
	ftd_rewind(reader);
	return reader;
}

void ftd_reader_free(struct ftd_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->count; i++)
		lane_free(&reader->lanes[i]);
	if (reader->line_maker)
		reader->free_line_maker(reader->line_maker);
	lanes_free(&reader->shared);
	free(reader->lanes);
	free(reader->tree);
	free(reader);
}

void ftd_seek(struct ftd_reader *reader, uint64_t time)
{
	reader->given = NULL;
	for (size_t i = 0; i < 2 * reader->leaves; i++)
		reader->tree[i] = (struct contender){ .key = KEY_DONE };
	for (size_t i = 0; i < reader->count; i++) {
		lane_seek(&reader->lanes[i], time);
		reader_advance(reader, &reader->lanes[i]);
	}
}

void ftd_rewind(struct ftd_reader *reader)
{
	ftd_seek(reader, 0);
}

HOT_INLINE struct lane *settle(struct ftd_reader *reader)
{
	if (reader->given)
		reader_advance(reader, reader->given);
	return reader_winner(reader);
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
	return reader->shared.io.error.code ? &reader->shared.io.error : NULL;
}

bool reader_check(const struct ftd_reader *reader, struct ftd_error *error)
{
	return !ftd_reader_error(reader) || error_copy(error, ftd_reader_error(reader));
}

static uint64_t count_bytes(const struct ftd_reader *reader, bool read_only)
{
	const struct ftd_selection *selection = reader->shared.selection;
	uint64_t total = 0;

	for (size_t i = 0; i < reader->count; i++) {
		const struct lane *lane = &reader->lanes[i];
		uint64_t end = MIN(lane->end,
		                   read_only ? lane->scanner.position : lane->scanner.file->size);

		total += end - MIN(selection ? selection->bounds[i].start : 0, end);
	}
	return total;
}

uint64_t reader_bytes(const struct ftd_reader *reader)
{
	return count_bytes(reader, false);
}

double reader_progress(const struct ftd_reader *reader)
{
	return (double)count_bytes(reader, true) / (double)MAX(reader_bytes(reader), 1);
}

bool ftd_for_each(const struct ftd_capture *capture, const struct ftd_selection *selection,
                  ftd_record_fn *visit, void *context, struct ftd_error *error)
{
	CLEANUP(reader_cleanup)
	struct ftd_reader *reader = ftd_reader_new(capture, selection, error);
	const struct ftd_record *record;

	while (reader && (record = ftd_next(reader)) && visit(record, context))
		;
	return reader && reader_check(reader, error);
}
