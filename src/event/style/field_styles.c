#include "event/style/field_styles.h"

#include "event/style/own_formats.h"

/* The conversion that prints the field just as it is; NULL if there is none. */
static const struct spec *find_use(const struct program *program, const struct ftd_field *field,
                                   bool *is_input)
{
	for (const struct step *step = program ? program->steps : NULL; step && step->value;
	     step++) {
		const struct node *value = step->value;

		if (value->field == field && value->op != OP_FIELD_LENGTH &&
		    (value->op != OP_FIELD_ADDRESS || field->kind != FTD_FIELD_INTEGER))
			return &step->spec;
		*is_input |= value->op == OP_CALL && value->helper && value->item_count &&
		             value->items[0]->field == field &&
		             (starts_with(value->helper->name, "__print_") ||
		              strstr(value->helper->name, "_array") ||
		              strstr(value->helper->name, "_buffer") ||
		              strstr(value->helper->name, "_bitmask"));
	}
	return NULL;
}

static const char *symbol_source(struct builder *builder, const struct ftd_field *field,
                                 const char *suffix)
{
	return build_noted(
		builder, arena_printf(builder->arena, "\"%%1p%s\", REC->%s", suffix, field->name));
}

/* The tracers' own records have no print fmt of ours to learn from. */
static enum role own_role(const struct ftd_event *event, const struct ftd_field *field)
{
	static const char *const code_addresses[] = { "ip", "parent_ip", "func", "retaddr" };
	bool is_ftrace = equal(event->system, "ftrace");

	for (size_t i = 0;
	     is_ftrace && field->kind == FTD_FIELD_INTEGER && i < ARRAY_SIZE(code_addresses); i++) {
		if (equal(field->name, code_addresses[i]))
			return ROLE_SYMBOL;
	}
	if (is_ftrace && equal(field->name, "caller"))
		return event->class == EVENT_STACK ? ROLE_SYMBOLS : ROLE_ADDRESS;
	return starts_with(field->name, "__probe_") && field->kind == FTD_FIELD_INTEGER
	               ? ROLE_SYMBOL
	               : ROLE_NUMBER;
}

static enum role choose_role(struct builder *builder, const struct program *line,
                             const struct ftd_field *field, const char **source)
{
	enum role role = own_role(builder->event, field);
	bool is_binary = false, has_symbols = builder->facts->symbols.usable;
	const struct spec *use = find_use(line, field, &is_binary);

	*source = own_field_format(field);
	if (*source)
		return ROLE_NAMED;
	if (role == ROLE_SYMBOL ||
	    (field->kind == FTD_FIELD_INTEGER && use && spec_is_symbol(use))) {
		*source = symbol_source(builder, field,
		                        role != ROLE_SYMBOL     ? use->suffix
		                        : field->name[0] == '_' ? "S"
		                                                : "s");
		return has_symbols ? ROLE_SYMBOL : ROLE_ADDRESS;
	}
	if (role)
		return has_symbols ? role : ROLE_ADDRESS;
	if (field->kind != FTD_FIELD_INTEGER) {
		bool is_text = use ? use->conversion == CONVERT_STRING
		                   : field->kind == FTD_FIELD_STRING && !is_binary;

		return is_text ? ROLE_STRING : field->is_pointer ? ROLE_ADDRESS : ROLE_NUMBER;
	}
	if (field->is_pointer &&
	    (use ? use->conversion == CONVERT_STRING : equal(builder->event->system, "ftrace"))) {
		*source = build_noted(
			builder, arena_printf(builder->arena, "\"%%s\", REC->%s", field->name));
		return ROLE_NAMED;
	}
	if (field->is_pointer || (use && use->is_address))
		return ROLE_ADDRESS;
	return equal(field->declared_type, "dev_t") && builder->event->class != EVENT_SYSCALL_ENTER
	               ? ROLE_DEVICE
	               : ROLE_NUMBER;
}

static struct view label(struct builder *builder, const char *before, const char *name,
                         const char *after)
{
	size_t size = strlen(before) + strlen(name) + strlen(after);
	char *text = arena_alloc(builder->arena, size + READ_SLACK);

	if (text)
		stpcpy(stpcpy(stpcpy(text, before), name), after);
	return (struct view){ build_noted(builder, text), size };
}

static void style_field(struct builder *builder, const struct program *line,
                        struct field_style *made, bool is_first)
{
	const char *source = NULL;

	made->role = choose_role(builder, line, made->field, &source);
	if ((made->role == ROLE_NAMED || made->role == ROLE_SYMBOL) &&
	    !(made->program = compile_own_format(builder, source)))
		made->role = ROLE_NUMBER;
	/* A tracer's print fmt does not say how the kernel names an address. */
	if (made->role >= ROLE_NAMED && own_role(builder->event, made->field))
		made->pieces = NULL;
	made->json_label = label(builder, is_first ? "\"" : ",\"", made->field->name, "\":");
	made->text_label = label(builder, " ", made->field->name, "=");
}

const struct field_style *style_fields(struct builder *builder, const struct program *line,
                                       bool is_own_line)
{
	const struct layout *layout = event_layout(builder->event);
	struct field_style *fields = arena_alloc(builder->arena, layout->count * sizeof(*fields));
	struct piece **pieces = arena_alloc(builder->arena, layout->count * sizeof(struct piece *));

	if (!fields || !pieces ||
	    (line && !cut_pieces(line, layout, is_own_line, builder->arena, pieces)))
		return NULL;
	for (size_t i = 0; i < layout->count; i++) {
		fields[i].field = &layout->fields[i];
		if (i < layout->common_count)
			continue;
		fields[i].pieces = pieces[i];
		style_field(builder, line, &fields[i], i == layout->common_count);
	}
	return fields;
}
