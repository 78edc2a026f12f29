/*
 * A record as a line of text, and its fields by themselves. Each thread has a renderer of its own,
 * which borrows the columns: whoever made it frees it before them.
 */
#pragma once

#include "text/columns.h"
#include "text/repeats.h"

struct renderer {
	const struct columns *columns;
	struct evaluator evaluator;
	uint64_t fallbacks;     /* records that had to print as field=value */
	struct text marker;     /* the text that read_marker() last parsed */
	struct repeats repeats; /* zeroed, unless the pipeline sets it up */
	struct column_cache cache;
	struct unknown_counts unknown; /* bodies that hold a <?...> */
};

/* NULL if memory runs out. */
struct renderer *renderer_new(const struct columns *columns);
void renderer_free(struct renderer *renderer);

/* Any kind of record, with its columns. */
void render_line(struct renderer *renderer, const struct ftd_record *record, struct text *out);
/* What follows an event's columns. It always ends in a newline. */
void render_body(struct renderer *renderer, const struct ftd_record *record,
                 const struct style *style, struct text *out);

/* As repeats_copy(). If this is false, render the body, and call renderer_end_body(). */
HOT_INLINE bool renderer_copy_body(struct renderer *renderer, struct body_key key, uint64_t columns,
                                   struct text *out)
{
	const struct known_body *body = repeats_copy(&renderer->repeats, key, columns, out);

	if (body && UNLIKELY(body->unknown))
		renderer->unknown.with[body->unknown]++;
	return body;
}

HOT_INLINE void renderer_end_body(struct renderer *renderer, const struct text *out)
{
	uint8_t causes = (uint8_t)renderer->evaluator.lookup.unknown;

	renderer->evaluator.lookup.unknown = 0;
	if (UNLIKELY(causes))
		renderer->unknown.with[causes]++;
	repeats_end_body(&renderer->repeats, causes, out);
}

/* The key of a body that depends on nothing but the record's own fields. */
HOT_INLINE struct body_key record_key(const struct ftd_record *record, const struct style *style)
{
	return (struct body_key){ record->data + style->unshown_size,
		                  record->size - style->unshown_size, record->event->index };
}

HOT_INLINE void render_program(struct renderer *renderer, const struct program *program,
                               const struct ftd_record *record, struct text *out)
{
	evaluator_start(&renderer->evaluator, record->data, record->size);
	program_run(program, &renderer->evaluator, out);
}

/* Notes in the usage all that any output of the record would look up. It clears `scratch`. */
HOT_INLINE void render_lookups(struct renderer *renderer, const struct ftd_record *record,
                               struct text *scratch)
{
	const struct program *lookups = event_style(record->event)->lookups;

	if (!lookups)
		return;
	text_clear(scratch);
	render_program(renderer, lookups, record, scratch);
}

/* " name=value name=value", or the members of a JSON object; see FTD_TEXT_AS_PRINTED. */
void render_fields(struct renderer *renderer, const struct ftd_record *record, bool json,
                   struct text *out);
/* One value, unquoted, as FTD_TEXT_FIELDS has it. `field` is any of the record's event's. */
void render_field(struct renderer *renderer, const struct ftd_record *record,
                  const struct ftd_field *field, struct text *out);
/* The piece of the event's line that shows it, such as "R+"; if there is none, as render_field. */
void render_field_as_printed(struct renderer *renderer, const struct ftd_record *record,
                             const struct ftd_field *field, struct text *out);
