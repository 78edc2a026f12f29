#include "text/line.h"

#include "base/bounds.h"
#include "event/style/plugins.h"
#include "text/as_read.h"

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
	if (!(renderer->columns->flags & FTD_TEXT_FIELDS)) {
		/* A copy would not be counted. */
		repeats_forbid(&renderer->repeats);
		renderer->fallbacks++;
	}
	text_puts(out, record->event->name);
	text_putc(out, ':');
	render_fields(renderer, record, false, out);
	text_putc(out, '\n');
}

void render_body(struct renderer *renderer, const struct ftd_record *record,
                 const struct style *style, struct text *out)
{
	char *start = out->at;

	if (UNLIKELY(renderer->columns->capture->is_text) &&
	    !(renderer->columns->flags & FTD_TEXT_FIELDS) && print_body_as_read(record, out))
		return;
	if (UNLIKELY(style->is_by_plugin) && !(renderer->columns->flags & FTD_TEXT_FIELDS)) {
		/* A plugin may draw on the time, the CPU, or the records that it has seen. */
		repeats_forbid(&renderer->repeats);
		plugins_print(record->event,
		              (struct view){ (const char *)record->data, record->size },
		              record->time, record->cpu, out);
		return;
	}
	if (LIKELY(style->line && !(renderer->columns->flags & FTD_TEXT_FIELDS))) {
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
	render_as_fields(renderer, record, out);
}

void render_line(struct renderer *renderer, const struct ftd_record *record, struct text *out)
{
	if (UNLIKELY(record->kind != FTD_RECORD_EVENT)) {
		print_mark(renderer->columns, record, out);
		return;
	}
	if (UNLIKELY(prints_as_read(renderer->columns)) && print_line_as_read(record, out))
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
