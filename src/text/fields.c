/* A record's fields by themselves, for JSON, CSV, counts and field=value text. */
#include "event/style/style.h"
#include "text/line.h"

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
