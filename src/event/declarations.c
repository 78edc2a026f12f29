#include "event/declarations.h"

#include "base/bounds.h"
#include "base/lines.h"
#include "base/text.h"

#define MAX_TYPE_SIZE 512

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

/* A word, or a star. */
static bool take_part(struct view *rest, struct view *part)
{
	*part = (struct view){ rest->data, rest->data[0] == '*' };
	while (part->data[0] != '*' && part->size < rest->size && is_word(rest->data[part->size]))
		part->size++;
	*rest = view_after(*rest, part->size);
	return part->size && !is_digit(part->data[0]);
}

/* The last word is the name. Brackets may come before it or after, and may hold any expression. */
static bool parse_declarator(struct view rest, struct declaration *declared, struct text *type,
                             struct view *name)
{
	struct view inside;
	uint64_t length = 0;

	for (*name = (struct view){ 0 }; (rest = trim(rest)).size;) {
		if (take_prefix(&rest, "__attribute__")) {
			if (!take_group(&rest, &inside))
				return false;
		} else if (rest.data[0] == '[' || rest.data[0] == '(') {
			declared->is_array |= rest.data[0] == '[';
			if (!take_group(&rest, &inside))
				return false;
			if (!take_number(&inside, 10, &length) || inside.size ||
			    length > MAX_PAGE_SIZE)
				length = 0;
		} else {
			if (text_size(type))
				text_putc(type, ' ');
			if (name->size)
				text_put(type, name->data, name->size);
			if (!take_part(&rest, name))
				return false;
		}
	}
	if (!text_size(type) || type->start[0] == '*' || view_is(*name, "*"))
		return false;
	if (declared->is_array) {
		declared->length = (uint32_t)length;
		text_putc(type, '[');
		if (length)
			text_decimal(type, length);
		text_putc(type, ']');
	}
	return !type->overflowed;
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
static bool add_declaration(struct declarations *declarations, struct view line,
                            struct arena *arena)
{
	struct declaration *declared = &declarations->items[declarations->count++];
	char room[MAX_TYPE_SIZE + TEXT_SLACK];
	struct text type = { .start = room, .at = room, .end = room + MAX_TYPE_SIZE };
	struct view declarator, name;
	uint64_t offset, size, is_signed;

	if (!take_until(&line, ';', &declarator) ||
	    !parse_declarator(declarator, declared, &type, &name) || name.size > MAX_TYPE_SIZE ||
	    !take_property(&line, "offset:", &offset) || !take_property(&line, "size:", &size)) {
		declarations->problem = "a field line is malformed";
		return true;
	}
	if (offset > MAX_PAGE_SIZE || size > MAX_PAGE_SIZE)
		declarations->problem = "its fields are past the limits";
	declared->offset = (uint32_t)offset;
	declared->size = (uint32_t)size;
	declared->is_signed = take_property(&line, "signed:", &is_signed) && is_signed;
	declared->type = arena_copy(arena, (struct view){ room, text_size(&type) });
	declared->name = arena_copy(arena, name);
	return declared->type && declared->name;
}

bool declarations_parse(struct declarations *declarations, struct view text, struct arena *arena)
{
	struct view line;
	size_t count = 0;

	*declarations = (struct declarations){ 0 };
	for (struct view rest = text; take_field_line(&rest, &line);)
		count++;
	if (!count || count > MAX_FIELDS) {
		declarations->problem =
			count ? "its fields are past the limits" : "it has no fields";
		return true;
	}
	declarations->items = arena_alloc(arena, count * sizeof(*declarations->items));
	if (!declarations->items)
		return false;
	while (!declarations->problem && take_field_line(&text, &line)) {
		if (!add_declaration(declarations, line, arena))
			return false;
	}
	return true;
}
