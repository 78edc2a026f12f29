/*
 * The values of the evaluator's record, as text. A value is either typed, which follows the field's
 * role and is the same on every kernel, or as it prints, which is a piece of the event's own line.
 */
#include "event/style/style.h"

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

HOT_INLINE void put_integer(struct evaluator *evaluator, const struct field_style *style,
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
		print_symbol(&evaluator->lookup, out, value, SYMBOL_MODULE);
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

HOT_INLINE void put_string(const struct evaluator *evaluator, const struct ftd_field *field,
                           uint32_t index, bool json, struct text *out)
{
	struct value string = field_bytes(field, evaluator->record, evaluator->size, index);

	quote(out, json);
	char *start = out->at;

	text_put_string(out, string.bytes, string.size);
	end_string(out, start, json);
}

/* Of numbers, or of a probe's strings. */
static void put_array(struct evaluator *evaluator, const struct field_style *style, bool json,
                      struct text *out)
{
	const struct ftd_field *field = style->field;
	struct value bytes = field_bytes(field, evaluator->record, evaluator->size, 0);
	uint32_t count =
		style->role == ROLE_STRING ? field->locators : bytes.size / field->element.size;

	text_putc(out, json ? '[' : '{');
	for (uint32_t i = 0; i < count; i++) {
		if (i)
			text_putc(out, ',');
		if (style->role == ROLE_STRING)
			put_string(evaluator, field, i, json, out);
		else
			put_integer(evaluator, style,
			            field->kind == FTD_FIELD_STRING
			                    ? bytes.bytes[i]
			                    : field_element(field, bytes, i),
			            json, out);
	}
	text_putc(out, json ? ']' : '}');
}

HOT_INLINE void put_program(struct evaluator *evaluator, const struct program *program, bool json,
                            struct text *out)
{
	quote(out, json);
	char *start = out->at;

	text_clear(&evaluator->scratch);
	program_run(program, evaluator, out);
	end_string(out, start, json);
}

HOT_INLINE void put_typed(struct evaluator *evaluator, const struct field_style *style, bool json,
                          struct text *out)
{
	const struct ftd_field *field = style->field;

	if (style->program)
		put_program(evaluator, style->program, json, out);
	else if (field->kind == FTD_FIELD_INTEGER)
		put_integer(evaluator, style, load_integer(&field->place, evaluator->record), json,
		            out);
	else if (style->role != ROLE_STRING || field->locators > 1)
		put_array(evaluator, style, json, out);
	else
		put_string(evaluator, field, 0, json, out);
}

/* In JSON a decimal that is known stays a number, which can have no zeros before it. */
static void put_as_printed(struct evaluator *evaluator, const struct field_style *style, bool json,
                           struct text *out)
{
	const struct piece *piece = style->pieces;
	const struct spec *spec = json && piece ? piece->number : NULL;
	struct value value = { .kind = VALUE_UNKNOWN };

	if (spec && spec->conversion == CONVERT_DECIMAL)
		value = evaluate(evaluator, piece->program->steps->value);
	if (spec && value.kind == VALUE_NUMBER)
		print_number(out,
		             &(struct spec){ .size = spec->size, .is_signed = spec->is_signed },
		             value.bits);
	else if (piece)
		put_program(evaluator, piece->program, json, out);
	else
		put_typed(evaluator, style, json, out);
}

void print_fields(struct evaluator *evaluator, const struct style *style, bool json,
                  bool as_printed, struct text *out)
{
	for (size_t i = style->common_count; i < style->field_count; i++) {
		const struct field_style *each = &style->fields[i];
		struct view label = json ? each->json_label : each->text_label;

		text_put_padded(out, label.data, label.size);
		if (UNLIKELY(as_printed))
			put_as_printed(evaluator, each, json, out);
		else
			put_typed(evaluator, each, json, out);
	}
}

void print_field(struct evaluator *evaluator, const struct field_style *style, bool as_printed,
                 struct text *out)
{
	if (as_printed)
		put_as_printed(evaluator, style, false, out);
	else
		put_typed(evaluator, style, false, out);
}
