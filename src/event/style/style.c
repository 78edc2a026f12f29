#include "event/style/style.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/lines.h"
#include "event/style/own_formats.h"

static const struct program *compile_own(struct builder *builder, const char *print_fmt)
{
	return print_fmt ? program_compile(builder, span_of(print_fmt), QUOTED_C, "", "") : NULL;
}

/* For a string that was made outside the builder's own calls, which cannot fail by longjmp. */
static const char *checked(struct builder *builder, const char *string)
{
	builder->out_of_memory |= !string;
	return string ? string : "";
}

static const struct program *compile_print_fmt(struct builder *builder)
{
	const struct ftd_event *event = builder->event;
	/* A hypervisor's events print with no colon, as define_remote_events.h has it. */
	const char *name = checked(
		builder, arena_printf(builder->arena, event_layout(event)->has_pid ? "%s: " : "%s ",
	                              event->name));

	return program_compile(builder, event_layout(event)->print_fmt,
	                       equal(event->system, "ftrace") ? QUOTED_C : QUOTED_RAW, name, "\n");
}

/* Returns whether the line is by a print fmt of our own. */
static bool compile_lines(struct builder *builder, struct style *style)
{
	struct own_printer own;

	builder->out_of_memory |= !find_own_printer(builder->event, builder->arena, &own);
	style->bare = compile_own(builder, own.bare);
	if (builder->event->class == EVENT_GRAPH_ENTRY)
		style->function = compile_own(builder, "\"%ps\", REC->func");
	style->line = compile_own(builder, own.line);
	style->repeats = style->line && own.repeats;
	if (style->line)
		return true;
	/* An old kernel's record may lack a field that our print fmt for it expects. */
	style->line = compile_print_fmt(builder);
	if (!style->line)
		style->problem = checked(builder, arena_printf(builder->arena,
		                                               "its print fmt does not compile: %s",
		                                               builder->problem));
	return false;
}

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
	return checked(builder,
	               arena_printf(builder->arena, "\"%%1p%s\", REC->%s", suffix, field->name));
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

static enum role choose_role(struct builder *builder, const struct style *style,
                             const struct ftd_field *field, const char **source)
{
	enum role role = own_role(builder->event, field);
	bool is_binary = false, has_symbols = builder->facts->symbols.usable;
	const struct spec *use = find_use(style->line, field, &is_binary);

	if (equal(builder->event->system, "ftrace") && equal(builder->event->name, "bprint") &&
	    !field->is_pointer && !role) {
		*source = "\"%s\", ftd_printk(REC->fmt, REC->buf)";
		return ROLE_NAMED;
	}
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
		*source = checked(builder,
		                  arena_printf(builder->arena, "\"%%s\", REC->%s", field->name));
		return ROLE_NAMED;
	}
	if (field->is_pointer || (use && use->is_address))
		return ROLE_ADDRESS;
	return equal(field->declared_type, "dev_t") && builder->event->class != EVENT_SYSCALL_ENTER
	               ? ROLE_DEVICE
	               : ROLE_NUMBER;
}

PRINTF_LIKE(2) static struct span label(struct arena *arena, const char *format, ...)
{
	char text[384];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	size_t size = strlen(text);
	char *copy = arena_alloc(arena, size + READ_SLACK);

	return (struct span){ copy ? memcpy(copy, text, size) : NULL, size };
}

static bool style_field(struct builder *builder, const struct style *style,
                        struct field_style *made)
{
	const char *source = NULL, *name = made->field->name;

	made->role = choose_role(builder, style, made->field, &source);
	if ((made->role == ROLE_NAMED || made->role == ROLE_SYMBOL) &&
	    !(made->program = compile_own(builder, source)))
		made->role = ROLE_NUMBER;
	/* A tracer's print fmt does not say how the kernel names an address. */
	if (made->role >= ROLE_NAMED && own_role(builder->event, made->field))
		made->pieces = NULL;
	made->json_label =
		label(builder->arena,
	              "%s\"%.200s\":", made > style->fields + style->common_count ? "," : "", name);
	made->text_label = label(builder->arena, " %.200s=", name);
	return made->json_label.data && made->text_label.data;
}

static bool style_fields(struct builder *builder, struct style *style, bool is_own_line)
{
	const struct layout *layout = event_layout(builder->event);
	struct field_style *fields = arena_alloc(builder->arena, layout->count * sizeof(*fields));
	struct piece **pieces = arena_alloc(builder->arena, layout->count * sizeof(struct piece *));

	if (!fields || !pieces ||
	    (style->line && !cut_pieces(style->line, layout, is_own_line, builder->arena, pieces)))
		return false;
	style->fields = fields;
	style->common_count = layout->common_count;
	style->field_count = layout->count;
	for (size_t i = 0; i < layout->count; i++) {
		fields[i].field = &layout->fields[i];
		if (i < layout->common_count)
			continue;
		fields[i].pieces = pieces[i];
		if (!style_field(builder, style, &fields[i]))
			return false;
	}
	return true;
}

static void find_common_fields(struct style *style, const struct ftd_event *event)
{
	const struct ftd_field *lazy =
		event_field(event, "common_preempt_lazy_count", FTD_FIELD_INTEGER);
	const struct ftd_field *migrate =
		event_field(event, "common_migrate_disable", FTD_FIELD_INTEGER);
	const struct ftd_field *padding = event_field(event, "common_padding", FTD_FIELD_INTEGER);

	style->has_task = event_layout(event)->has_pid;
	style->has_flags = event_layout(event)->has_flags;
	if (migrate)
		style->migrate_count = migrate->place;
	/* Until 2020, PREEMPT_RT kept the lazy count after the padding and did not declare it. */
	if (lazy)
		style->lazy_count = lazy->place;
	else if (migrate && padding)
		style->lazy_count = integer_place(padding->offset + padding->size, 1, false,
		                                  padding->place.big_endian);
}

static const void *copy_items(struct arena *arena, const void *items, size_t size)
{
	return arena_copy(arena, (struct span){ items, size });
}

/* False if memory runs out. */
static bool fill_style(struct style *style, const struct ftd_event *event, struct arena *arena)
{
	CLEANUP(usage_free) struct usage usage = { 0 };
	struct facts *facts = event->catalog->facts;
	struct builder builder = { .facts = facts,
		                   .machine = &facts->machine,
		                   .event = event,
		                   .arena = arena,
		                   .usage = &usage };

	style->problem = event_layout(event)->problem;
	bool is_own_line = !style->problem && compile_lines(&builder, style);

	find_common_fields(style, event);
	style->json_names =
		label(arena, "\"system\":\"%s\",\"event\":\"%s\"", event->system, event->name);
	style->type_count = usage.types.count;
	style->types =
		copy_items(arena, usage.types.items, usage.types.count * sizeof(*style->types));
	style->symbol_count = usage.symbols.count;
	style->symbols = copy_items(arena, usage.symbols.items,
	                            usage.symbols.count * sizeof(*style->symbols));
	return style->json_names.data && style->types && style->symbols &&
	       style_fields(&builder, style, is_own_line) && !builder.out_of_memory &&
	       !usage.out_of_memory;
}

void usage_add_style(struct usage *usage, const struct style *style)
{
	for (size_t i = 0; i < style->type_count; i++)
		usage_add_type(usage, style->types[i]);
	for (size_t i = 0; i < style->symbol_count; i++)
		usage_add_symbol(usage, (size_t)style->symbols[i]);
}

const void *make_style(const struct ftd_event *event, struct arena *arena)
{
	static const char no_names[READ_SLACK] = "";
	static const struct style no_memory = { .problem = "out of memory",
		                                .json_names = { no_names, 0 } };
	struct style *style = arena_alloc(arena, sizeof(*style));

	if (style && fill_style(style, event, arena))
		return style;
	contents_out_of_memory(event->catalog->contents);
	return &no_memory;
}
