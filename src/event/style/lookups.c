/* Gathers the steps of an event's programs that can look something up, or print a <?...>. */
#include "event/style/style.h"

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

/* Appends the program's steps to the `count` in `steps`, or only counts them if that is NULL. */
static size_t gather(const struct program *program, bool (*is_wanted)(const struct step *),
                     struct step *steps, size_t count)
{
	for (const struct step *step = program ? program->steps : NULL; step && step->value;
	     step++) {
		if (!is_wanted(step))
			continue;
		if (steps) {
			steps[count] = *step;
			steps[count].literal.size = 0;
		}
		count++;
	}
	return count;
}

static size_t gather_lookups(const struct ftd_event *event, struct step *steps)
{
	const struct style *style = event_style(event);
	size_t count = gather(style->line, may_look_up, steps, 0);

	count = gather(style->bare, may_look_up, steps, count);
	count = gather(style->function, may_look_up, steps, count);
	for (size_t i = 0; i < style->field_count; i++)
		count = gather(style->fields[i].program, may_look_up, steps, count);
	return count;
}

/* A call graph draws an entry by its bare program, and most exits as a brace. */
static size_t gather_uncertain(const struct ftd_event *event, struct step *steps)
{
	const struct style *style = event_style(event);

	if (event->class == EVENT_GRAPH_EXIT)
		return 0;
	return gather(event->class == EVENT_GRAPH_ENTRY ? style->bare : style->line, may_be_unknown,
	              steps, 0);
}

static const struct program *make_program(const struct ftd_event *event, struct arena *arena,
                                          size_t (*gather_all)(const struct ftd_event *,
                                                               struct step *))
{
	static const char nothing[READ_SLACK];
	static const struct step end = { .literal.data = nothing };
	static const struct program none = { &end };
	size_t count = gather_all(event, NULL);
	struct program *program = arena_alloc(arena, sizeof(*program));
	struct step *steps = arena_alloc(arena, (count + 1) * sizeof(*steps));

	if (!program || !steps) {
		contents_out_of_memory(event->catalog->contents);
		return &none;
	}
	steps[gather_all(event, steps)] = end;
	program_plan(steps);
	program->steps = steps;
	return program;
}

const void *make_lookups(const struct ftd_event *event, struct arena *arena)
{
	return make_program(event, arena, gather_lookups);
}

const void *make_uncertain(const struct ftd_event *event, struct arena *arena)
{
	return make_program(event, arena, gather_uncertain);
}
