#include "event/field.h"

#include "base/text.h"

#define MAX_TYPE_SIZE 512
#define PAST_LIMITS "its fields are past the limits"

const struct ftd_field *layout_find(const struct layout *layout, struct view name)
{
	for (size_t i = 0; i < layout->count; i++) {
		if (view_is(name, layout->fields[i].name))
			return &layout->fields[i];
	}
	return NULL;
}

const struct ftd_field *layout_find_declared(const struct layout *layout, struct view name,
                                             bool dynamic)
{
	FOR_EACH_OF(const struct ftd_field, field, layout->fields, layout->count) {
		if (field_is_dynamic(field) == dynamic && view_is(name, field->declared_name))
			return field;
	}
	return layout_find(layout, name);
}

const struct ftd_field *layout_user_data(const struct layout *layout,
                                         const struct ftd_field *argument)
{
	char name[128];

	snprintf(name, sizeof(name), "__%s_val", argument->name);
	return layout_find(layout, view_of(name));
}

bool layout_locators_fit(const struct layout *layout, const uint8_t *record, uint32_t least,
                         uint32_t size)
{
	uint32_t offset, length;

	for (size_t i = layout->common_count; i < layout->count; i++) {
		for (uint32_t index = 0; index < layout->fields[i].locators; index++) {
			field_locate(&layout->fields[i], record, index, &offset, &length);
			/* A probe that faults leaves the length 0, and any offset. */
			if (length && (offset < least || offset + length > size))
				return false;
		}
	}
	return true;
}

/* Steps over "(...)" or "[...]", with whatever nests in it. */
static bool take_group(struct view *rest, struct view *inside)
{
	size_t depth = 0;

	for (size_t i = 0; i < rest->size; i++) {
		depth += rest->data[i] == '(' || rest->data[i] == '[';
		depth -= rest->data[i] == ')' || rest->data[i] == ']';
		if (!depth) {
			*inside = (struct view){ rest->data + 1, i ? i - 1 : 0 };
			*rest = view_after(*rest, i + 1);
			return i;
		}
	}
	return false;
}

/* "type name", as a format writes it. */
struct declaration {
	struct text type; /* an array's ends in its brackets */
	struct view name;
	bool is_array;
	uint64_t length; /* of an array; 0 if the format does not give a number */
};

/* The last word is the name. Brackets may come before it or after, and may hold any expression. */
static bool parse_declaration(struct view rest, struct declaration *declared)
{
	struct text *type = &declared->type;
	struct view *name = &declared->name, inside;

	while ((rest = trim(rest)).size) {
		if (take_prefix(&rest, "__attribute__")) {
			if (!take_group(&rest, &inside))
				return false;
		} else if (rest.data[0] == '[' || rest.data[0] == '(') {
			declared->is_array |= rest.data[0] == '[';
			if (!take_group(&rest, &inside))
				return false;
			if (!take_number(&inside, 10, &declared->length) || inside.size ||
			    declared->length > MAX_PAGE_SIZE)
				declared->length = 0;
		} else if (rest.data[0] == '*' ||
		           (is_word(rest.data[0]) && !is_digit(rest.data[0]))) {
			if (text_size(type))
				text_putc(type, ' ');
			text_put(type, name->data, name->size);
			*name = take_prefix(&rest, "*") ? view_of("*") : take_while(&rest, is_word);
		} else {
			return false;
		}
	}
	if (!text_size(type) || type->start[0] == '*' || view_is(*name, "*"))
		return false;
	/* With that precision, 0 has no digits. */
	if (declared->is_array)
		text_printf(type, "[%.0ju]", (uintmax_t)declared->length);
	else
		declared->length = 0;
	return !type->overflowed && name->size <= MAX_TYPE_SIZE;
}

/* Works out the rest of a field from its declared type, offset, size and sign. */
static void describe(struct ftd_field *field, const struct declaration *declared, bool is_signed,
                     const struct machine *machine)
{
	const char *words = field->declared_type;
	struct type type = type_from_words(machine, (struct view){ words, strcspn(words, "*[") });
	uint32_t length = (uint32_t)declared->length, element_size = 1;

	field->storage = field->size ? STORED_INLINE : STORED_TAIL;
	if (starts_with(words, "__data_loc ") || starts_with(words, "__rel_loc ")) {
		field->storage = words[2] == 'd' ? STORED_DATA_LOC : STORED_REL_LOC;
		field->size = MAX(field->size, 4);
		field->locators = length ? MIN(length, field->size / 4) : 1;
	}
	field->is_pointer = strchr(words, '*');
	if (field->is_pointer)
		type = LONG_TYPE(machine, false);
	bool is_array = declared->is_array || field->storage != STORED_INLINE;
	bool is_integer = !is_array && is_integer_size(field->size);
	bool is_char = type.size == 1 && strstr(words, "char") && !strstr(words, "signed");

	field->kind = is_integer ? FTD_FIELD_INTEGER : is_char ? FTD_FIELD_STRING : FTD_FIELD_ARRAY;
	field->is_struct = !is_array && (type.kind == TYPE_STRUCT || !is_integer);
	if (is_integer)
		element_size = field->size;
	else if (type.kind == TYPE_INTEGER)
		element_size = type.size;
	else if (!field->locators && length && field->size % length == 0 &&
	         is_integer_size(field->size / length))
		element_size = field->size / length;
	is_signed &= !field->is_pointer && !field->is_struct;
	field->element = integer_type(element_size, is_signed);
	field->element.name = type.name;
	field->place = integer_place(field->offset, is_integer ? field->size : 4,
	                             is_integer && is_signed, machine->big_endian);
}

static bool take_property(struct view *line, const char *label, uint64_t *value)
{
	*line = trim(*line);
	return take_prefix(line, label) && take_number(line, 10, value) && take_prefix(line, ";");
}

/* What follows the next "field:". */
static bool take_field_line(struct view *text, struct view *line)
{
	while (take_line(text, line)) {
		*line = trim(*line);
		if (take_prefix(line, "field:"))
			return true;
	}
	return false;
}

/* False if memory runs out. */
static bool add_field(struct layout *layout, struct view line, const struct machine *machine,
                      struct arena *arena)
{
	char room[MAX_TYPE_SIZE + TEXT_SLACK];
	struct declaration declared = { .type = { room, room + MAX_TYPE_SIZE, room, false },
		                        .name = view_of("") };
	struct ftd_field *field = &layout->fields[layout->count++];
	struct view text;
	uint64_t offset, size, is_signed;

	if (!take_until(&line, ';', &text) || !parse_declaration(text, &declared) ||
	    !take_property(&line, "offset:", &offset) || !take_property(&line, "size:", &size)) {
		layout->problem = "a field line is malformed";
		return true;
	}
	if (offset > MAX_PAGE_SIZE || size > MAX_PAGE_SIZE)
		layout->problem = PAST_LIMITS;
	field->offset = (uint32_t)offset;
	field->size = (uint32_t)size;
	field->declared_type = arena_copy(arena, (struct view){ room, text_size(&declared.type) });
	field->name = field->declared_name = arena_copy(arena, declared.name);
	if (!field->declared_type || !field->name)
		return false;
	describe(field, &declared, take_property(&line, "signed:", &is_signed) && is_signed,
	         machine);
	return true;
}

static bool has_common(const struct layout *layout, const char *name, uint32_t offset)
{
	const struct ftd_field *field = layout_find(layout, view_of(name));

	return field && field->offset == offset;
}

/* It ends with the record. In one from text the line follows, so a locator comes before it. */
static void bound_stack(const struct layout *layout, struct ftd_field *field)
{
	field->storage = STORED_TAIL;
	if (field->offset != TEXT_BODY_OFFSET + 4 || !layout_find(layout, view_of(TEXT_LINE_FIELD)))
		return;
	field->storage = STORED_DATA_LOC;
	field->offset = field->place.offset = TEXT_BODY_OFFSET;
	field->size = 4;
	field->locators = 1;
}

static void measure(struct layout *layout, bool irregular)
{
	bool size_varies = irregular;

	layout->has_pid = has_common(layout, "common_pid", COMMON_PID_OFFSET);
	layout->has_flags = has_common(layout, "common_flags", COMMON_FLAGS_OFFSET);
	layout->min_size = layout->has_pid     ? COMMON_SIZE
	                   : layout->has_flags ? COMMON_PID_OFFSET
	                                       : COMMON_ID_SIZE;
	for (size_t i = 0; i < layout->count; i++) {
		struct ftd_field *field = &layout->fields[i];

		/* A stack trace declares eight callers, and holds as many as there were. */
		if (irregular && equal(field->name, "caller") && field->kind == FTD_FIELD_ARRAY &&
		    !field->locators)
			bound_stack(layout, field);
		if (i == layout->common_count && starts_with(field->name, "common_") &&
		    (!field->locators || layout_find(layout, view_of(TEXT_LINE_FIELD))))
			layout->common_count++;
		size_varies |= field->storage != STORED_INLINE;
		layout->has_locators |= field_is_dynamic(field) && i >= layout->common_count;
		layout->min_size =
			MAX(layout->min_size,
		            field->offset + (field->storage == STORED_TAIL ? 0 : field->size));
	}
	layout->max_size = size_varies ? UINT32_MAX : (uint32_t)align_up(layout->min_size, 8);
}

/* Names are keys in JSON and CSV, and words in filters, so no two may be alike. */
static bool rename_repeats(struct layout *layout, struct arena *arena)
{
	FOR_EACH_OF(struct ftd_field, field, layout->fields, layout->count) {
		unsigned number = 1;

		for (const struct ftd_field *earlier = layout->fields; earlier < field; earlier++)
			number += equal(earlier->declared_name, field->declared_name);
		while (number > 1 && field->name == field->declared_name) {
			const char *name = arena_printf(arena, "%s_%u", field->name, number++);

			if (!name)
				return false;
			if (!layout_find(layout, view_of(name)))
				field->name = name;
		}
	}
	return true;
}

bool layout_parse(struct layout *layout, struct view format, const struct machine *machine,
                  bool irregular, struct arena *arena)
{
	static const char label[] = "\nprint fmt:";
	struct view print_fmt = format, line;
	size_t count = 0;

	*layout = (struct layout){ .print_fmt = view_of("") };
	if (take_past(&print_fmt, label)) {
		format.size -= strlen(label) + print_fmt.size;
		/* A driver that has nothing to say may leave out even the quotes. */
		layout->print_fmt = trim(print_fmt).size ? trim(print_fmt) : view_of("\"\"");
	}
	for (struct view rest = format; take_field_line(&rest, &line);)
		count++;
	if (!count || count > MAX_FIELDS)
		layout->problem = count ? PAST_LIMITS : "it has no fields";
	else if (!(layout->fields = arena_alloc(arena, count * sizeof(*layout->fields))))
		return false;
	while (!layout->problem && take_field_line(&format, &line)) {
		if (!add_field(layout, line, machine, arena))
			return false;
	}
	if (layout->problem) {
		layout->count = 0;
		return true;
	}
	measure(layout, irregular);
	return rename_repeats(layout, arena);
}
