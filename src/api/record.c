/* The public view of a record. */
#include "base/bounds.h"
#include "base/escape.h"
#include "stream/merge.h"
#include "text/line.h"

enum ftd_record_kind ftd_record_kind_of(const struct ftd_record *record)
{
	return record->kind;
}

uint64_t ftd_record_time(const struct ftd_record *record)
{
	return record->time;
}

uint32_t ftd_record_cpu(const struct ftd_record *record)
{
	return record->cpu;
}

int32_t ftd_record_pid(const struct ftd_record *record)
{
	return record->pid;
}

const char *ftd_record_comm(const struct ftd_record *record)
{
	return record->event ? record->comm : UNKNOWN_COMM;
}

const struct ftd_event *ftd_record_event(const struct ftd_record *record)
{
	return record->event;
}

uint64_t ftd_record_lost(const struct ftd_record *record)
{
	return record->kind == FTD_RECORD_LOSS ? record->detail : 0;
}

enum ftd_damage ftd_record_damage(const struct ftd_record *record)
{
	return record->damage;
}

static bool is_in(const struct ftd_field *field, const struct ftd_record *record)
{
	return field && field->event == record->event;
}

static bool is_integer_in(const struct ftd_field *field, const struct ftd_record *record)
{
	return is_in(field, record) && field->kind == FTD_FIELD_INTEGER;
}

int64_t ftd_field_int(const struct ftd_field *field, const struct ftd_record *record)
{
	return is_integer_in(field, record) ? (int64_t)record_integer(record, field) : 0;
}

uint64_t ftd_field_uint(const struct ftd_field *field, const struct ftd_record *record)
{
	return is_integer_in(field, record)
	               ? extend(record_integer(record, field), field->size, false)
	               : 0;
}

const char *ftd_field_string(const struct ftd_field *field, const struct ftd_record *record,
                             size_t *length)
{
	struct span string = { 0 };

	if (is_integer_in(field, record)) {
		struct printer printer = { .facts = field->event->catalog->facts };

		string = printer_find_string(&printer, record_integer(record, field));
	} else if (is_in(field, record) && field->element.size == 1) {
		string = value_string(record_bytes(record, field));
	}
	if (length)
		*length = string.size;
	return string.data;
}

size_t ftd_field_length(const struct ftd_field *field, const struct ftd_record *record)
{
	return is_in(field, record) && field->kind != FTD_FIELD_INTEGER
	               ? record_bytes(record, field).size / field->element.size
	               : 0;
}

uint64_t ftd_field_element(const struct ftd_field *field, const struct ftd_record *record,
                           size_t index)
{
	return index < ftd_field_length(field, record)
	               ? field_element(field, record_bytes(record, field), index)
	               : 0;
}

struct line_maker {
	unsigned flags;
	struct columns columns;
	struct renderer *renderer;
	struct text line;
};

static void free_line_maker(struct line_maker *maker)
{
	if (maker) {
		renderer_free(maker->renderer);
		text_free(&maker->line);
	}
	free(maker);
}

static struct line_maker *new_line_maker(const struct ftd_capture *capture, unsigned flags,
                                         struct ftd_error *error)
{
	struct line_maker *maker = calloc(1, sizeof(*maker));

	if (!maker) {
		error_no_memory(error);
	} else if (columns_init(&maker->columns, capture, flags, error)) {
		maker->flags = flags;
		maker->renderer = renderer_new(&maker->columns);
		if (maker->renderer && text_init(&maker->line, MAX_LINE_SIZE))
			return maker;
		error_no_memory(error);
	}
	free_line_maker(maker);
	return NULL;
}

const char *ftd_render(struct ftd_reader *reader, const struct ftd_record *record, unsigned flags,
                       struct ftd_error *error)
{
	if (!reader->line_maker || reader->line_maker->flags != flags) {
		free_line_maker(reader->line_maker);
		reader->line_maker = new_line_maker(reader->shared.capture, flags, error);
		reader->free_line_maker = free_line_maker;
		if (!reader->line_maker)
			return NULL;
	}
	struct renderer *renderer = reader->line_maker->renderer;
	struct text *line = &reader->line_maker->line;

	text_clear(line);
	if (flags & FTD_TEXT_NO_COLUMNS && record->event)
		render_body(renderer, record, event_style(record->event), line);
	else
		render_line(renderer, record, line);
	if (flags & FTD_TEXT_ESCAPE)
		escape_controls(line, line->start);
	*line->at = '\0';
	if (!line->overflowed)
		return line->start;
	error_set(error, FTD_ERR_LIMIT, "the record's text is past the limit of %u MiB",
	          MAX_LINE_SIZE >> 20);
	return NULL;
}
