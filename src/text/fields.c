/* A record's fields by their roles, for JSON and for field=value text. */
#include "base/escape.h"
#include "text/line.h"

#define MINOR_BITS 20

HOT_INLINE void quote(struct text *out, bool json)
{
	*out->at = '"';
	text_commit(out, out->at + json);
}

/* Ends a string that began at `start`. In text, a field stays on its line. */
HOT_INLINE void end_string(struct text *out, char *start, bool json)
{
	if (json) {
		escape_json(out, start);
		text_putc(out, '"');
	} else if (out->at > start && out->at[-1] == '\n') {
		out->at--;
	}
}

HOT_INLINE void put_integer(struct renderer *renderer, const struct field_style *style,
                            uint64_t value, bool json, struct text *out)
{
	if (LIKELY(style->role == ROLE_NUMBER)) {
		bool negative = style->field->element.is_signed && (int64_t)value < 0;

		*out->at = '-';
		text_commit(out, put_decimal(out->at + negative, negative ? -value : value));
		return;
	}
	quote(out, json);
	char *start = out->at;

	if (style->role == ROLE_SYMBOLS) {
		print_symbol(&renderer->evaluator.printer, out, value, SYMBOL_MODULE);
		end_string(out, start, json);
		return;
	}
	if (style->role == ROLE_DEVICE) {
		text_decimal(out, (uint32_t)value >> MINOR_BITS);
		text_putc(out, ':');
		text_decimal(out, value & ((1U << MINOR_BITS) - 1));
	} else {
		text_hex(out, extend(value, style->field->element.size, false));
	}
	quote(out, json);
}

static void put_array(struct renderer *renderer, const struct field_style *style,
                      const struct ftd_record *record, bool json, struct text *out)
{
	const struct ftd_field *field = style->field;
	struct value bytes = record_bytes(record, field);

	text_putc(out, json ? '[' : '{');
	for (size_t i = 0; i < bytes.size / field->element.size; i++) {
		if (i)
			text_putc(out, ',');
		uint64_t value = field_element(field, bytes, i);

		put_integer(renderer, style,
		            field->kind == FTD_FIELD_STRING ? (uint8_t)value : value, json, out);
	}
	text_putc(out, json ? ']' : '}');
}

HOT_INLINE void put_string(struct value string, bool json, struct text *out)
{
	quote(out, json);
	char *start = out->at;

	text_put_string(out, string.bytes, string.size);
	end_string(out, start, json);
}

static void put_strings(const struct ftd_field *field, const struct ftd_record *record, bool json,
                        struct text *out)
{
	text_putc(out, json ? '[' : '{');
	for (uint32_t i = 0; i < field->locators; i++) {
		if (i)
			text_putc(out, ',');
		put_string(field_bytes(field, record->data, record->size, i), json, out);
	}
	text_putc(out, json ? ']' : '}');
}

HOT_INLINE void put_program(struct renderer *renderer, const struct program *program,
                            const struct ftd_record *record, bool json, struct text *out)
{
	quote(out, json);
	char *start = out->at;

	render_program(renderer, program, record, out);
	end_string(out, start, json);
}

HOT_INLINE void put_typed(struct renderer *renderer, const struct field_style *style,
                          const struct ftd_record *record, bool json, struct text *out)
{
	const struct ftd_field *field = style->field;

	if (style->role == ROLE_NAMED)
		put_program(renderer, style->program, record, json, out);
	else if (field->kind == FTD_FIELD_INTEGER)
		put_integer(renderer, style, record_integer(record, field), json, out);
	else if (style->role != ROLE_STRING)
		put_array(renderer, style, record, json, out);
	else if (field->locators > 1)
		put_strings(field, record, json, out);
	else
		put_string(record_bytes(record, field), json, out);
}

/* In JSON a decimal stays a number, which can have no zeros before it. False if it is unknown. */
static bool put_json_decimal(struct renderer *renderer, const struct step *step,
                             const struct ftd_record *record, struct text *out)
{
	struct spec bare = { .size = step->spec.size, .is_signed = step->spec.is_signed };

	evaluator_start(&renderer->evaluator, record->data, record->size);
	struct value value = evaluate(&renderer->evaluator, step->value);

	if (value.kind == VALUE_NUMBER)
		print_number(out, &bare, value.bits);
	return value.kind == VALUE_NUMBER;
}

static void put_as_printed(struct renderer *renderer, const struct field_style *style,
                           const struct ftd_record *record, bool json, struct text *out)
{
	const struct piece *piece = style->pieces;

	if (!piece)
		put_typed(renderer, style, record, json, out);
	else if (!json || !piece->is_decimal ||
	         !put_json_decimal(renderer, piece->program.steps, record, out))
		put_program(renderer, &piece->program, record, json, out);
}

HOT_INLINE void put_fields(struct renderer *renderer, const struct ftd_record *record, bool json,
                           struct text *out)
{
	const struct style *style = event_style(record->event);
	bool as_printed = renderer->columns->flags & FTD_TEXT_AS_PRINTED;

	for (size_t i = style->common_count; i < style->field_count; i++) {
		const struct field_style *each = &style->fields[i];
		struct span label = json ? each->json_label : each->text_label;

		text_put_padded(out, label.data, label.size);
		if (UNLIKELY(as_printed))
			put_as_printed(renderer, each, record, json, out);
		else
			put_typed(renderer, each, record, json, out);
	}
}

void render_fields(struct renderer *renderer, const struct ftd_record *record, bool json,
                   struct text *out)
{
	if (json)
		put_fields(renderer, record, true, out);
	else
		put_fields(renderer, record, false, out);
}

void render_field(struct renderer *renderer, const struct ftd_record *record,
                  const struct ftd_field *field, struct text *out)
{
	const struct field_style *style = field_style(field);

	if (style)
		put_typed(renderer, style, record, false, out);
}

void render_field_as_printed(struct renderer *renderer, const struct ftd_record *record,
                             const struct ftd_field *field, struct text *out)
{
	const struct field_style *style = field_style(field);

	if (style)
		put_as_printed(renderer, style, record, false, out);
}
