#include "input/text/shapes.h"

#include "event/field.h"

/* Where a line lacks a field, it can be an empty string, or no function. */
#define TYPES_OF_NOTHING (TYPES(SHOWN_FUNCTION) | TYPES(SHOWN_CALL_SITE) | TYPES(SHOWN_COMM))

/* Its index, or the count of fields. It is most often at `guess`. */
HOT_INLINE size_t find_field(const struct shape *shape, struct view name, size_t guess)
{
	if (LIKELY(guess < shape->count && (shape->fields[guess].name.data == name.data ||
	                                    view_equal(shape->fields[guess].name, name))))
		return guess;
	size_t index = 0;

	while (index < shape->count && !view_equal(shape->fields[index].name, name))
		index++;
	return index;
}

enum fit shape_fit(const struct shape *shape, const struct sighting *sighting,
                   const struct text_value *by_field[MAX_VALUES])
{
	bool is_narrow = !shape->has_records || (sighting->typed_count && !shape->is_typed);
	uint64_t found = 0;

	for (size_t i = 0, guess = 0; i < sighting->count; i++) {
		const struct text_value *value = &sighting->values[i];
		size_t index = find_field(shape, value->name, guess);

		if (UNLIKELY(index == shape->count)) {
			is_narrow |= shape->count < MAX_VALUES;
		} else if (LIKELY(!(found >> index & 1))) {
			is_narrow |= (shape->fields[index].types & ~value->types) != 0;
			by_field[index] = value;
			found |= 1ULL << index;
			guess = index + 1;
		}
	}
	for (size_t i = 0; found + 1 != 1ULL << shape->count && i < shape->count; i++) {
		if (found >> i & 1)
			continue;
		by_field[i] = NULL;
		if (!(shape->fields[i].types & ~TYPES_OF_NOTHING))
			continue;
		if (shape->fields[i].is_from_pattern)
			return FIT_NEVER;
		is_narrow = true;
	}
	return is_narrow ? FIT_IF_WIDENED : FIT_AS_IT_IS;
}

bool shape_widen(struct shape *shape, const struct sighting *sighting, struct arena *arena,
                 bool *is_stale)
{
	const struct text_value *by_field[MAX_VALUES] = { 0 };

	shape_fit(shape, sighting, by_field);
	/* What was learnt from lines that fit no pattern was learnt from cut lines. */
	if (sighting->typed_count && !shape->is_typed) {
		*is_stale |= shape->has_records;
		shape->count = 0;
		shape->has_records = false;
		shape->is_typed = true;
		shape->spelling = sighting->spelling;
	}
	for (size_t i = 0; i < shape->count; i++) {
		bool was_string = field_type(&shape->fields[i]) == SHOWN_STRING;

		shape->fields[i].types &= by_field[i] ? by_field[i]->types : TYPES_OF_NOTHING;
		/* A number is stored alike in each type that it can widen to, but for a string. */
		*is_stale |= !was_string && field_type(&shape->fields[i]) == SHOWN_STRING;
	}
	for (size_t i = 0; i < sighting->count && shape->count < MAX_VALUES; i++) {
		const struct text_value *value = &sighting->values[i];
		struct shape_field field = { value->name, value->types, 0,
			                     i < sighting->typed_count };

		if (find_field(shape, value->name, 0) < shape->count)
			continue;
		if (!field.is_from_pattern && !(field.name.data = arena_copy(arena, value->name)))
			return false;
		if (!field.is_from_pattern && shape->has_records)
			field.types &= TYPES_OF_NOTHING;
		shape->fields[shape->count++] = field;
		shape->typed_count += field.is_from_pattern;
		*is_stale |= shape->has_records;
	}
	shape->has_records = true;
	shape->size = TEXT_BODY_OFFSET + (shape->is_typed ? 0 : 4);
	FOR_EACH_OF(struct shape_field, field, shape->fields, shape->count) {
		field->offset = shape->size;
		shape->size = (uint16_t)(shape->size + shown_kinds[field_type(field)].size);
	}
	return true;
}

/* One of the texts of a struct shown_kind, for this field. */
static void print_filled(const char *text, const struct shape_field *field, struct text *out)
{
	for (; *text; text++) {
		if (*text == '@') {
			text_put(out, field->name.data, field->name.size);
		} else if (*text == '#') {
			const struct value_word *words = shown_kinds[field_type(field)].words;

			for (size_t i = 0; words[i].text; i++)
				text_printf(out, "%s{ %ju, \"%s\" }", i ? ", " : "",
				            (uintmax_t)words[i].number, words[i].text);
		} else {
			text_putc(out, *text);
		}
	}
}

static void print_field(const char *declaration, const struct shape_field *field, unsigned offset,
                        unsigned size, struct text *out)
{
	text_puts(out, "\tfield:");
	print_filled(declaration, field, out);
	text_printf(out, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n", offset, size,
	            starts_with(declaration, "int") || starts_with(declaration, "long"));
}

/* The pattern with its values, and then the other fields as name=value. */
static void print_typed_fmt(const struct shape *shape, struct text *out)
{
	const struct pattern_step *step = shape->spelling;
	const struct shape_field *field, *end = shape->fields + shape->count;

	for (field = shape->fields; field < end; field++) {
		const char *conversion = shown_kinds[field_type(field)].conversion;

		if (step) {
			text_put(out, step->literal.data, step->literal.size);
		} else if (conversion) {
			text_puts(out, field == shape->fields ? "" : " ");
			print_filled("@=", field, out);
		}
		text_puts(out, conversion ? conversion : "");
		if (step && !(++step)->name.size) {
			text_put(out, step->literal.data, step->literal.size);
			step = NULL;
		}
	}
	text_putc(out, '"');
	for (field = shape->fields; field < end; field++) {
		if (shown_kinds[field_type(field)].arguments) {
			text_puts(out, ", ");
			print_filled(shown_kinds[field_type(field)].arguments, field, out);
		}
	}
}

void shape_print_format(const struct shape *shape, const char *name, bool has_flags,
                        struct text *out)
{
	text_printf(out, "name: %s\nID: %u\nformat:\n", name, shape->id);
	print_field("unsigned short common_type", NULL, 0, COMMON_ID_SIZE, out);
	if (has_flags) {
		print_field("unsigned char common_flags", NULL, COMMON_FLAGS_OFFSET, 1, out);
		print_field("unsigned char common_preempt_count", NULL, COMMON_PREEMPT_OFFSET, 1,
		            out);
	}
	print_field("int common_pid", NULL, COMMON_PID_OFFSET, 4, out);
	print_field("unsigned short common_rank", NULL, TEXT_RANK_OFFSET, 2, out);
	print_field("unsigned short common_columns", NULL, TEXT_COLUMNS_OFFSET, 2, out);
	print_field("__data_loc char[] " TEXT_LINE_FIELD, NULL, TEXT_LINE_OFFSET, 4, out);
	if (!shape->is_typed)
		print_field("__data_loc char[] common_body", NULL, TEXT_BODY_OFFSET, 4, out);
	text_putc(out, '\n');
	FOR_EACH_OF(const struct shape_field, field, shape->fields, shape->count) {
		const struct shown_kind *kind = &shown_kinds[field_type(field)];
		bool is_stack = field_type(field) == SHOWN_STACK;

		/* Other tools want a stack's frames in place, which is after their locator. */
		print_field(kind->declaration, field, field->offset + (is_stack ? 4U : 0),
		            is_stack ? 8 : kind->size, out);
	}
	text_puts(out, "\nprint fmt: \"");
	if (shape->is_typed)
		print_typed_fmt(shape, out);
	else
		text_puts(out, "%s\", __get_str(common_body)");
	text_putc(out, '\n');
}
