/* Gathers the steps of an event's programs that can look something up. */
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

/* Appends the program's steps to the `count` in `steps`, or only counts them if that is NULL. */
static size_t gather(const struct program *program, struct step *steps, size_t count)
{
	for (const struct step *step = program ? program->steps : NULL; step && step->value;
	     step++) {
		if (!may_look_up(step))
			continue;
		if (steps) {
			steps[count] = *step;
			steps[count].literal.size = 0;
		}
		count++;
	}
	return count;
}

static size_t gather_all(const struct style *style, struct step *steps)
{
	size_t count = gather(style->line, steps, 0);

	count = gather(style->bare, steps, count);
	count = gather(style->function, steps, count);
	for (size_t i = 0; i < style->field_count; i++)
		count = gather(style->fields[i].program, steps, count);
	return count;
}

const void *make_lookups(const struct ftd_event *event, struct arena *arena)
{
	static const char nothing[READ_SLACK];
	static const struct step end = { .literal.data = nothing };
	static const struct program none = { &end };
	size_t count = gather_all(event_style(event), NULL);
	struct program *program = arena_alloc(arena, sizeof(*program));
	struct step *steps = arena_alloc(arena, (count + 1) * sizeof(*steps));

	if (!program || !steps) {
		contents_out_of_memory(event->catalog->contents);
		return &none;
	}
	steps[gather_all(event_style(event), steps)] = end;
	program_plan(steps);
	program->steps = steps;
	return program;
}
