/*
 * Finds the rules of an event in the table of kinds, and the fields that they name. It notes in the
 * model which kinds can be measured, now that the event has appeared.
 */

#include "analysis/spans/engine.h"
#include "input/exported.h"
#include "text/marker.h"

/* Every kind needs the rules of these, which show what becomes of tasks, exits and execs too. */
#define MOVES_TASKS (KIND(RUN) | KIND(WAKEUP) | KIND(SYSCALL))
/* All the records that could end one of these are written by its own task. */
#define OWN_TASK_KINDS                                                                             \
	(KIND(RUN) | KIND(SYSCALL) | KIND(IRQ) | KIND(VECTOR) | KIND(SOFTIRQ) | KIND(TIMER) |      \
	 KIND(WORK) | KIND(MARKER) | KIND(CALL))

bool span_key_add(struct span_key *key, const struct ftd_event *event, struct view name,
                  struct ftd_error *error)
{
	const struct layout *layout = event_layout(event);
	const struct ftd_field *field = layout_find(layout, name);
	struct suggestion suggestion = { .wanted = name };

	if (key->count == MAX_KEY_FIELDS)
		return error_set(error, FTD_ERR_USAGE, "a key can have at most %d fields",
		                 MAX_KEY_FIELDS);
	if (!field && view_is(name, "pid"))
		field = layout_find(layout, view_of("common_pid"));
	key->fields[key->count++] = field;
	if (field || view_is(name, "cpu") || view_is(name, "common_cpu"))
		return true;
	suggest(&suggestion, "cpu");
	for (size_t i = 0; i < layout->count; i++)
		suggest(&suggestion, layout->fields[i].name);
	return error_set(error, FTD_ERR_USAGE, "%s has no field '%.*s'; did you mean '%s'?",
	                 event->name, (int)name.size, name.data, suggestion.best);
}

/* `stem` gets the event's name, or what the pattern's star stands for. */
static bool event_matches(const char *pattern, const struct ftd_event *event, struct view *stem)
{
	if (*pattern != *event->system)
		return false;
	struct view rest = view_of(pattern);

	if (!take_prefix(&rest, event->system) || !take_prefix(&rest, ":"))
		return false;
	*stem = view_of(event->name);
	const char *star = strchr(rest.data, '*');

	if (!star)
		return equal(rest.data, event->name);
	size_t before = (size_t)(star - rest.data);

	if (strncmp(rest.data, event->name, before) != 0 ||
	    !ends_with(event->name + before, star + 1))
		return false;
	*stem = (struct view){ event->name + before, stem->size - before - strlen(star + 1) };
	return true;
}

static bool bind_fields(struct bound_rule *bound, const struct span_rule *rule,
                        const struct ftd_event *event)
{
	struct view key = view_of(rule->key ? rule->key : ""), name;

	for (size_t i = 0; i < ARRAY_SIZE(rule->fields) && rule->fields[i].name; i++) {
		const struct rule_field *wanted = &rule->fields[i];

		bound->fields[wanted->role] = event_field(event, wanted->name, wanted->kind);
		if (!wanted->is_optional && !bound->fields[wanted->role])
			return false;
	}
	while (take_until(&key, ',', &name)) {
		if (!span_key_add(&bound->key, event, name, NULL))
			return false;
	}
	for (const char *at = rule->name; at && (at = strchr(at, '{'));) {
		at++;
		if (!span_key_add(&bound->name_fields, event, (struct view){ at, strcspn(at, "}") },
		                  NULL))
			return false;
	}
	return true;
}

/* A marker is read from its text. The fields only show whether another instance has it too. */
static void bind_marker(struct bound_rule *bound, const struct layout *layout)
{
	static const struct span_rule marker = { .act = act_marker };

	bound->source = &marker;
	bound->kind = FTD_SPAN_MARKER;
	for (size_t i = layout->common_count;
	     i < layout->count && bound->key.count < MAX_KEY_FIELDS; i++) {
		const struct ftd_field *field = &layout->fields[i];

		if (field->kind == FTD_FIELD_INTEGER || field->kind == FTD_FIELD_STRING)
			bound->key.fields[bound->key.count++] = field;
	}
}

/* The event's first rule goes in `first`, and any others after it. */
static void bind_kind(struct model *model, struct bound_rule *first, const struct span_kind *kind,
                      const struct ftd_event *event)
{
	struct view stem;

	if (kind->unit && !model->capture->facts->clock_is_ns)
		return;
	for (const struct span_rule *rule = kind->rules; rule && rule->event; rule++) {
		if (!event_matches(rule->event, event, &stem))
			continue;
		struct bound_rule bound = { .next = first->next,
			                    .kind = kind->id,
			                    .source = rule,
			                    .first_key = kind->id,
			                    .stem = stem };

		if (strchr(rule->event, '*'))
			bound.first_key += view_hash(stem);
		if (!bind_fields(&bound, rule, event))
			continue;
		if (!first->source)
			*first = bound;
		else if ((first->next = model_alloc(model, sizeof(bound))))
			*first->next = bound;
		return;
	}
}

/* The most that an export left out of the records that this event's spans depend on. */
static enum event_cut cut_of(const struct contents *contents, const struct ftd_event *event,
                             const struct span_kind *kind)
{
	enum event_cut cut = exported_cut(contents, event->system, event->name);
	char system[32];

	/* Any event of a kind that pairs by key could have ended a span, or taken its key. */
	for (const struct span_rule *rule = kind->rules; rule && rule->event; rule++) {
		if (!rule->act && sscanf(rule->event, "%31[^:]", system) == 1)
			cut = MAX(cut,
			          exported_cut(contents, system, strchr(rule->event, ':') + 1));
	}
	/* These time a span only where the whole lacks the other. */
	if (ends_with(event->system, "syscalls"))
		return MAX(cut, exported_cut(contents,
		                             equal(event->system, "syscalls") ? "raw_syscalls"
		                                                              : "syscalls",
		                             NULL));
	if (equal(event->name, "sched_wakeup"))
		return MAX(cut, exported_cut(contents, "sched", "sched_waking"));
	return cut;
}

/* Notes the kinds in which the event's records could be paired wrongly, if they are an export's. */
static void note_cut(struct model *model, const struct ftd_event *event,
                     const struct span_kind *row, uint32_t kinds)
{
	enum event_cut cut = cut_of(&model->capture->contents, event, row);

	if (cut != CUT_NONE)
		model->shortened_kinds |= kinds;
	if (cut == CUT_BY_TASK && !row->stays_in_task)
		model->cut_kinds |= kinds & ~OWN_TASK_KINDS;
	/* The record of a return holds the call's own times. */
	if (cut == CUT_BY_FIELDS)
		model->cut_kinds |= kinds & ~KIND(CALL);
}

static void enable(struct model *model, struct bound_rule *rule, const struct ftd_event *event)
{
	const struct span_rule *source = rule->source;
	uint32_t own = rule->kinds = FTD_SPAN_BIT(rule->kind);
	uint32_t begins = source->also_begins | (source->effect & BEGINS ? own : 0);
	uint32_t ends = source->also_ends | (source->effect & ENDS ? own : 0);

	rule->row = span_kind_of(rule->kind);
	if (own & (model->watched | MOVES_TASKS))
		rule->act = source->act ? source->act : begins ? act_begin : act_end;
	if (rule->act == act_switch)
		find_state_bits(model, event, rule);
	if (rule->act == act_return && !(model->begun & own))
		model->has_returns_only = graph_has_returns_only(model);
	model->begun |= begins;
	model->ended |= ends;
	model->has_wakings |= source->is_waking;
	if (!(source->effect & STANDS_ALONE))
		note_cut(model, event, rule->row, own & MOVES_TASKS ? begins | ends : own);
}

void rules_bind(struct model *model, struct bound_rule *first, const struct ftd_event *event)
{
	for (size_t i = 0; i < SPAN_KINDS; i++)
		bind_kind(model, first, &span_kinds[i], event);
	if (!first->source && event_may_be_marker(event))
		bind_marker(first, event_layout(event));
	first->kinds = UINT32_MAX;
	for (struct bound_rule *rule = first; rule; rule = rule->next) {
		if (rule->source)
			enable(model, rule, event);
	}
}
