#include "event/field.h"

#include <stdio.h>

#include "base/lines.h"
#include "event/declarations.h"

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
	for (size_t i = 0; i < layout->count; i++) {
		const struct ftd_field *field = &layout->fields[i];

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

static uint32_t element_size(const struct declaration *declared, const struct type *type,
                             bool dynamic)
{
	if (type->kind == TYPE_INTEGER)
		return type->size;
	if (!dynamic && declared->length && declared->size % declared->length == 0 &&
	    is_integer_size(declared->size / declared->length))
		return declared->size / declared->length;
	return 1;
}

static void describe(struct ftd_field *field, const struct declaration *declared,
                     const struct machine *machine)
{
	struct view words = { declared->type, strcspn(declared->type, "*[") };
	struct type type = type_from_words(machine, words);

	*field = (struct ftd_field){
		.name = declared->name,
		.declared_name = declared->name,
		.declared_type = declared->type,
		.offset = declared->offset,
		.size = declared->size,
		.is_pointer = strchr(declared->type, '*'),
		.storage = declared->size ? STORED_INLINE : STORED_TAIL,
	};
	if (starts_with(declared->type, "__data_loc ") ||
	    starts_with(declared->type, "__rel_loc ")) {
		field->storage = declared->type[2] == 'd' ? STORED_DATA_LOC : STORED_REL_LOC;
		field->size = MAX(field->size, 4);
		field->locators = declared->length ? MIN(declared->length, field->size / 4) : 1;
	}
	bool is_array = declared->is_array || field->storage != STORED_INLINE;
	bool is_char = !field->is_pointer && type.size == 1 && strstr(declared->type, "char") &&
	               !strstr(declared->type, "signed");

	if (field->is_pointer)
		type = integer_type(machine->long_size, false);
	field->is_struct = !is_array && (type.kind == TYPE_STRUCT || !is_integer_size(field->size));
	field->kind = !is_array && is_integer_size(field->size) ? FTD_FIELD_INTEGER
	              : is_char                                 ? FTD_FIELD_STRING
	                                                        : FTD_FIELD_ARRAY;
	field->element =
		integer_type(field->kind == FTD_FIELD_INTEGER
	                             ? field->size
	                             : element_size(declared, &type, field_is_dynamic(field)),
	                     declared->is_signed && !field->is_pointer && !field->is_struct);
	field->element.name = type.name;
	field->place = integer_place(
		field->offset, field->kind == FTD_FIELD_INTEGER ? field->size : 4,
		field->kind == FTD_FIELD_INTEGER && field->element.is_signed, machine->big_endian);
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
		layout->has_locators |= field_is_dynamic(field) && i >= layout->common_count;
		layout->min_size =
			MAX(layout->min_size,
		            field->offset + (field->storage == STORED_TAIL ? 0 : field->size));
	}
	layout->max_size = irregular ? UINT32_MAX : (uint32_t)align_up(layout->min_size, 8);
	for (size_t i = 0; i < layout->count; i++) {
		if (layout->fields[i].storage != STORED_INLINE)
			layout->max_size = UINT32_MAX;
	}
}

/* Names are keys in JSON and CSV, and words in filters, so no two may be alike. */
static bool rename_repeats(struct layout *layout, struct arena *arena)
{
	for (struct ftd_field *field = layout->fields; field < layout->fields + layout->count;
	     field++) {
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
	const char *print_fmt = memmem(format.data, format.size, label, strlen(label));
	struct declarations declarations;

	*layout = (struct layout){ .print_fmt = view_of("") };
	if (print_fmt) {
		layout->print_fmt =
			trim(view_after(format, (size_t)(print_fmt - format.data) + strlen(label)));
		format.size = (size_t)(print_fmt - format.data);
		/* A driver that has nothing to say may leave out even the quotes. */
		if (!layout->print_fmt.size)
			layout->print_fmt = view_of("\"\"");
	}
	if (!declarations_parse(&declarations, format, arena))
		return false;
	layout->problem = declarations.problem;
	if (layout->problem)
		return true;
	layout->fields = arena_alloc(arena, declarations.count * sizeof(*layout->fields));
	if (!layout->fields)
		return false;
	for (layout->count = 0; layout->count < declarations.count; layout->count++)
		describe(&layout->fields[layout->count], &declarations.items[layout->count],
		         machine);
	measure(layout, irregular);
	return rename_repeats(layout, arena);
}
