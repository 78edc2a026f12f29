#include "text/line.h"

struct renderer *renderer_new(const struct columns *columns)
{
	struct renderer *renderer = calloc(1, sizeof(*renderer));

	if (renderer && evaluator_init(&renderer->evaluator, columns->capture->facts) &&
	    text_init(&renderer->marker, MAX_PAGE_SIZE)) {
		renderer->columns = columns;
		renderer->evaluator.lookup.text_flags = columns->flags;
		return renderer;
	}
	renderer_free(renderer);
	return NULL;
}

void renderer_free(struct renderer *renderer)
{
	if (!renderer)
		return;
	evaluator_free(&renderer->evaluator);
	text_free(&renderer->marker);
	repeats_free(&renderer->repeats);
	free(renderer);
}

void render_fields(struct renderer *renderer, const struct ftd_record *record, bool json,
                   struct text *out)
{
	evaluator_start(&renderer->evaluator, record->data, record->size);
	print_fields(&renderer->evaluator, event_style(record->event), json,
	             renderer->columns->flags & FTD_TEXT_AS_PRINTED, out);
}

static void render_value(struct renderer *renderer, const struct ftd_record *record,
                         const struct ftd_field *field, bool as_printed, struct text *out)
{
	const struct field_style *style = field_style(field);

	evaluator_start(&renderer->evaluator, record->data, record->size);
	if (style)
		print_field(&renderer->evaluator, style, as_printed, out);
}

void render_field(struct renderer *renderer, const struct ftd_record *record,
                  const struct ftd_field *field, struct text *out)
{
	render_value(renderer, record, field, false, out);
}

void render_field_as_printed(struct renderer *renderer, const struct ftd_record *record,
                             const struct ftd_field *field, struct text *out)
{
	render_value(renderer, record, field, true, out);
}

/* The line that a record was made from, with its NUL. It is empty only if it was not kept. */
static struct view line_as_read(const struct ftd_record *record)
{
	uint32_t locator = record->size >= TEXT_BODY_OFFSET && !is_log_message(record)
	                           ? load32(record->data + TEXT_LINE_OFFSET, false)
	                           : 0;
	uint32_t offset = MIN(locator & 0xffff, record->size);

	return (struct view){ (const char *)record->data + offset,
		              MIN(locator >> 16, record->size - offset) };
}

static bool print_as_read(struct view line, struct text *out)
{
	/* The return of a leaf call has no line of its own. */
	if (line.size > 1) {
		text_put(out, line.data, line.size - 1);
		text_putc(out, '\n');
	}
	return line.size;
}

static bool print_body_as_read(const struct ftd_record *record, struct text *out)
{
	struct view line = line_as_read(record);
	size_t columns = line.size ? load16(record->data + TEXT_COLUMNS_OFFSET, false) : 0;

	if (!columns || columns + 2 >= line.size)
		return false;
	line = view_after(line, columns);
	take_prefix(&line, " ");
	return print_as_read(line, out);
}

static void finish_repeats(struct renderer *renderer, const struct ftd_record *record,
                           struct text *out)
{
	const struct ftd_field *top = event_field(record->event, "top_delta_ts", FTD_FIELD_INTEGER);
	const struct ftd_field *bottom =
		event_field(record->event, "bottom_delta_ts", FTD_FIELD_INTEGER);
	uint64_t delta =
		top && bottom ? record_integer(record, top) << 32 | record_integer(record, bottom)
			      : 0;

	repeats_forbid(&renderer->repeats);
	text_putc(out, ' ');
	print_time(renderer->columns, &renderer->cache, record->time - delta, true, out);
	text_puts(out, ")\n");
}

static void render_as_fields(struct renderer *renderer, const struct ftd_record *record,
                             struct text *out)
{
	text_puts(out, record->event->name);
	text_putc(out, ':');
	render_fields(renderer, record, false, out);
	text_putc(out, '\n');
}

void render_body(struct renderer *renderer, const struct ftd_record *record,
                 const struct style *style, struct text *out)
{
	char *start = out->at;

	if (UNLIKELY(renderer->columns->flags & FTD_TEXT_FIELDS)) {
		render_as_fields(renderer, record, out);
		return;
	}
	if (UNLIKELY(renderer->columns->capture->is_text) && print_body_as_read(record, out))
		return;
	if (UNLIKELY(style->is_by_plugin)) {
		/* A plugin may draw on the time, the CPU, or the records that it has seen. */
		repeats_forbid(&renderer->repeats);
		plugins_print(record->event,
		              (struct view){ (const char *)record->data, record->size },
		              record->time, record->cpu, out);
		return;
	}
	if (LIKELY(style->line)) {
		render_program(renderer, style->line, record, out);
		if (UNLIKELY(style->repeats))
			finish_repeats(renderer, record, out);
		/* The kernel lets a message without a newline run into the next record. */
		if (UNLIKELY(out->at == start || out->at[-1] != '\n'))
			text_putc(out, '\n');
		if (LIKELY(!out->overflowed))
			return;
		out->at = start;
		out->overflowed = false;
	}
	/* A copy would not be counted. */
	repeats_forbid(&renderer->repeats);
	renderer->fallbacks++;
	render_as_fields(renderer, record, out);
}

void render_line(struct renderer *renderer, const struct ftd_record *record, struct text *out)
{
	if (UNLIKELY(record->kind != FTD_RECORD_EVENT)) {
		print_mark(renderer->columns, record, out);
		return;
	}
	if (UNLIKELY(renderer->columns->prints_as_read) && print_as_read(line_as_read(record), out))
		return;
	const struct style *style = event_style(record->event);

	print_columns(renderer->columns, &renderer->cache, record, style, out);
	/* The first bytes are the event's ID, the flags and the pid. */
	uint64_t columns = (load64(record->data, false) & ~0xffffULL) | record->lane;

	if (!renderer_copy_body(renderer, record_key(record, style), columns, out)) {
		render_body(renderer, record, style, out);
		renderer_end_body(renderer, out);
	}
}
