#include "event/style/style.h"

static void compile_print_fmt(struct builder *builder, struct style *style)
{
	const struct ftd_event *event = builder->event;
	/* A hypervisor's events print with no colon, as define_remote_events.h has it. */
	bool has_colon = event_layout(event)->has_pid || event->class == EVENT_LOG;
	const char *name = build_join(builder, "", event->name, has_colon ? ": " : " ").data;

	style->line = program_compile(builder, event_layout(event)->print_fmt,
	                              equal(event->system, "ftrace"), name);
	if (!style->line)
		style->problem = BUILD_PRINTF(builder, "its print fmt does not compile: %s",
		                              builder->problem);
}

static void find_common_fields(struct style *style, const struct ftd_event *event)
{
	const struct layout *layout = event_layout(event);
	const struct ftd_field *lazy =
		event_field(event, "common_preempt_lazy_count", FTD_FIELD_INTEGER);
	const struct ftd_field *migrate =
		event_field(event, "common_migrate_disable", FTD_FIELD_INTEGER);
	const struct ftd_field *padding = event_field(event, "common_padding", FTD_FIELD_INTEGER);

	style->has_task = layout->has_pid;
	style->has_flags = layout->has_flags;
	/* A print fmt may show a common field, and an empty dynamic field may point at one. */
	if (style->has_task && !layout->has_locators && !view_has(layout->print_fmt, "common_"))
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

/* Whether %s of it may have to find a string by its address. */
static bool may_be_address(const struct node *node)
{
	if (node->op == OP_CHOOSE)
		return may_be_address(node->b ? node->b : node->a) || may_be_address(node->c);
	if (node->op == OP_CONSTANT)
		return node->constant.kind == VALUE_NUMBER;
	return node->op != OP_FIELD_ADDRESS && node->op != OP_FLAGS && node->op != OP_SYMBOLIC;
}

static bool may_look_up(const struct step *step)
{
	return step->value->draws_on_facts || spec_is_symbol(&step->spec) ||
	       (step->spec.conversion == CONVERT_STRING && may_be_address(step->value));
}

static bool may_be_unknown(const struct step *step)
{
	if (step->width || step->precision)
		return true;
	if (step->spec.conversion == CONVERT_STRING)
		return step->value->op != OP_FIELD_ADDRESS;
	return step->spec.conversion == CONVERT_POINTER || step->value->op != OP_FIELD;
}

/* The wanted steps of some programs, without their literal text; NULL if there are none. */
static const struct program *gather(struct builder *builder, const struct program *const *programs,
                                    size_t count, bool (*is_wanted)(const struct step *))
{
	size_t total = 0;

	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; programs[i] && j < programs[i]->count; j++)
			total += is_wanted(&programs[i]->steps[j]);
	}
	if (!total)
		return NULL;
	struct program *wanted = program_new(builder, total);

	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; programs[i] && j < programs[i]->count; j++) {
			if (!is_wanted(&programs[i]->steps[j]))
				continue;
			wanted->steps[wanted->count] = programs[i]->steps[j];
			wanted->steps[wanted->count++].literal.size = 0;
		}
	}
	program_plan(wanted->steps);
	return wanted;
}

static void gather_steps(struct builder *builder, struct style *style)
{
	const struct program *all[MAX_FIELDS + 3];
	size_t count = 0;
	enum event_class class = builder->event->class;

	all[count++] = style->line;
	all[count++] = style->bare;
	all[count++] = style->function;
	for (size_t i = 0; i < style->field_count; i++)
		all[count++] = style->fields[i].program;
	style->lookups = gather(builder, all, count, may_look_up);
	/* A call graph draws an entry by its bare program, and most exits as a brace. */
	if (class != EVENT_GRAPH_EXIT)
		style->uncertain =
			gather(builder, class == EVENT_GRAPH_ENTRY ? &style->bare : &style->line, 1,
		               may_be_unknown);
}

static const void *compile_style(void *context)
{
	struct builder *builder = context;
	const struct ftd_event *event = builder->event;
	const struct layout *layout = event_layout(event);
	struct style *style = build_alloc(builder, sizeof(*style));

	style->problem = layout->problem;
	if (!layout->problem)
		compile_own_formats(builder, style);
	bool is_own_line = style->line;

	/* An old kernel's record may lack a field that our format for it expects. */
	if (!layout->problem && !is_own_line)
		compile_print_fmt(builder, style);
	style->is_by_plugin = plugins_claim(event, builder->has_call);
	if (style->is_by_plugin)
		style->problem = NULL;
	find_common_fields(style, event);
	style->json_names = build_join(
		builder, BUILD_PRINTF(builder, "\"system\":\"%s\",\"event\":\"", event->system),
		event->name, "\"");
	style->quoted_name =
		view_after(style->json_names, style->json_names.size - strlen(event->name) - 2);
	style->fields = style_fields(builder, style->line, is_own_line);
	style->common_count = layout->common_count;
	style->field_count = layout->count;
	gather_steps(builder, style);
	style->used = builder->used;
	return style;
}

void usage_add_style(struct usage *usage, const struct style *style)
{
	for (const struct used_fact *fact = style->used; fact; fact = fact->next) {
		if (fact->type.btf)
			usage_add_type(usage, fact->type);
		else
			usage_add_symbol(usage, fact->symbol);
	}
}

const void *make_style(const struct ftd_event *event, struct arena *arena)
{
	static const char no_names[READ_SLACK] = "";
	static const struct style no_memory = { .problem = "out of memory",
		                                .json_names = { no_names, 0 },
		                                .quoted_name = { no_names, 0 } };
	struct builder builder = builder_for(event, arena);
	const struct style *style = build_try(&builder, compile_style, &builder);

	return style ? style : &no_memory;
}
