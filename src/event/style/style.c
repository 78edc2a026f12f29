#include "event/style/style.h"

#include "base/lines.h"
#include "event/style/own_formats.h"
#include "event/style/plugins.h"

static const struct program *compile_print_fmt(struct builder *builder)
{
	const struct ftd_event *event = builder->event;
	/* A hypervisor's events print with no colon, as define_remote_events.h has it. */
	bool has_colon = event_layout(event)->has_pid || event->class == EVENT_LOG;
	const char *name = build_noted(
		builder, arena_printf(builder->arena, has_colon ? "%s: " : "%s ", event->name));

	return program_compile(builder, event_layout(event)->print_fmt,
	                       equal(event->system, "ftrace") ? QUOTED_C : QUOTED_RAW, name, "\n");
}

/* Returns whether the line is by a print fmt of our own. */
static bool compile_lines(struct builder *builder, struct style *style)
{
	struct own_format own;

	builder->out_of_memory |= !find_own_format(builder->event, builder->arena, &own);
	style->bare = compile_own_format(builder, own.bare);
	if (builder->event->class == EVENT_GRAPH_ENTRY)
		style->function = compile_own_format(builder, "\"%ps\", REC->func");
	style->line = compile_own_format(builder, own.line);
	style->repeats = style->line && own.repeats;
	if (style->line)
		return true;
	/* An old kernel's record may lack a field that our print fmt for it expects. */
	style->line = compile_print_fmt(builder);
	if (!style->line)
		style->problem = build_noted(
			builder, arena_printf(builder->arena, "its print fmt does not compile: %s",
		                              builder->problem));
	return false;
}

/* A print fmt may show a common field, and an empty dynamic field may point at one. */
static bool may_show_common_fields(const struct layout *layout)
{
	struct view text = layout->print_fmt;

	return layout->has_locators ||
	       (text.size && memmem(text.data, text.size, "common_", strlen("common_")));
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
	if (style->has_task && !may_show_common_fields(event_layout(event)))
		style->unshown_size = COMMON_SIZE;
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
	return arena_copy(arena, (struct view){ items, size });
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

	style->is_by_plugin = plugins_claim(event);
	if (style->is_by_plugin)
		style->problem = NULL;
	find_common_fields(style, event);
	const char *names =
		build_noted(&builder, arena_printf(arena, "\"system\":\"%s\",\"event\":\"%s\"%*s",
	                                           event->system, event->name, READ_SLACK, ""));

	style->json_names = (struct view){ names, strlen(names) - READ_SLACK };
	style->quoted_name =
		view_after(style->json_names, style->json_names.size - strlen(event->name) - 2);
	style->fields = style_fields(&builder, style->line, is_own_line);
	style->common_count = event_layout(event)->common_count;
	style->field_count = event_layout(event)->count;
	style->type_count = usage.types.count;
	style->types =
		copy_items(arena, usage.types.items, usage.types.count * sizeof(*style->types));
	style->symbol_count = usage.symbols.count;
	style->symbols = copy_items(arena, usage.symbols.items,
	                            usage.symbols.count * sizeof(*style->symbols));
	return style->fields && style->types && style->symbols && !builder.out_of_memory &&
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
		                                .json_names = { no_names, 0 },
		                                .quoted_name = { no_names, 0 } };
	struct style *style = arena_alloc(arena, sizeof(*style));

	if (style && fill_style(style, event, arena))
		return style;
	contents_out_of_memory(event->catalog->contents);
	return &no_memory;
}
