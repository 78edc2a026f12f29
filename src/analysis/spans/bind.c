/* Finds the rules of an event in the table of kinds, and the fields that they name. */
#include "analysis/spans/engine.h"
#include "analysis/spans/exec.h"
#include "analysis/spans/keyed.h"
#include "analysis/spans/locks.h"
#include "analysis/spans/noise.h"
#include "analysis/spans/stacks.h"
#include "analysis/spans/tasks.h"
#include "base/lines.h"
#include "base/suggest.h"
#include "text/marker.h"

enum {
	BEGINS = 1 << 0, /* a span of its rule's kind */
	ENDS = 1 << 1,
	MOVES_TASKS = 1 << 2,  /* every kind needs to know what becomes of tasks */
	STANDS_ALONE = 1 << 3, /* it pairs with no other record, so no cut can mislead it */
};

static const struct {
	void (*act)(const struct hit *hit);
	unsigned flags;
	uint32_t also_begins, also_ends; /* FTD_SPAN_BIT values */
} actions[ACT_COUNT] = {
	[ACT_BEGIN] = { act_begin, BEGINS, 0, 0 },
	[ACT_END] = { act_end, ENDS, 0, 0 },
	[ACT_REPEAT] = { act_repeat, BEGINS, 0, 0 },
	[ACT_FAIL] = { act_fail, 0, 0, 0 },
	[ACT_CANCEL] = { act_cancel, 0, 0, 0 },
	[ACT_WHOLE] = { act_whole, BEGINS | ENDS | STANDS_ALONE, 0, 0 },
	[ACT_CONTEND] = { act_contend, BEGINS, 0, 0 },
	[ACT_ACQUIRE] = { act_acquire, ENDS, 0, 0 },
	[ACT_NAME_CALLER] = { act_name_caller, STANDS_ALONE, 0, 0 },
	[ACT_USB_EVENT] = { act_usb_event, STANDS_ALONE, 0, 0 },
	[ACT_GIVE_BACK] = { act_give_back, ENDS, 0, 0 },
	[ACT_TIMERLAT] = { act_timerlat, BEGINS | ENDS | STANDS_ALONE, 0, 0 },
	[ACT_NOISE] = { act_noise, STANDS_ALONE, 0, 0 },
	[ACT_ISSUE] = { act_issue, BEGINS, 0, 0 },
	[ACT_REQUEUE] = { act_requeue, 0, 0, 0 },
	[ACT_COMPLETE] = { act_complete, ENDS, 0, 0 },
	[ACT_BLK_TRACER] = { act_blk_tracer, BEGINS | ENDS, 0, 0 },
	[ACT_SWITCH] = { act_switch, MOVES_TASKS | BEGINS | ENDS, KIND(PREEMPTED) | SLEEPS, WAITS },
	[ACT_WAKING] = { act_wake, MOVES_TASKS | BEGINS, 0, SLEEPS },
	[ACT_WAKEUP] = { act_wake, MOVES_TASKS | BEGINS, 0, SLEEPS },
	[ACT_FIRST_WAKEUP] = { act_wake, MOVES_TASKS | BEGINS, 0, 0 },
	[ACT_MIGRATE] = { act_migrate, MOVES_TASKS, 0, 0 },
	[ACT_FORK] = { act_fork, MOVES_TASKS, 0, 0 },
	[ACT_EXIT] = { act_exit, MOVES_TASKS, 0, 0 },
	[ACT_EXEC] = { act_exec, MOVES_TASKS, 0, 0 },
	[ACT_DESCRIBE] = { act_describe, MOVES_TASKS, 0, 0 },
	[ACT_ENTER_SYSCALL] = { act_enter_syscall, MOVES_TASKS | BEGINS, 0, 0 }, /* exit or exec */
	[ACT_LEAVE_SYSCALL] = { act_leave_syscall, MOVES_TASKS | ENDS, 0, 0 },
	[ACT_ENTER_HANDLER] = { act_enter_handler, BEGINS, 0, 0 },
	[ACT_LEAVE_HANDLER] = { act_leave_handler, ENDS, 0, 0 },
	[ACT_MARKER] = { act_marker, 0, 0, 0 },
	[ACT_CALL] = { act_call, BEGINS, 0, 0 },
	[ACT_RETURN] = { act_return, ENDS, 0, 0 },
};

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

	for (size_t i = 0; i < RULE_FIELDS; i++) {
		const struct rule_field *wanted = &rule->fields[i];

		bound->fields[i] =
			wanted->name ? event_field(event, wanted->name, wanted->kind) : NULL;
		if (wanted->name && !wanted->is_optional && !bound->fields[i])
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
	size_t count = 0;

	bound->action = ACT_MARKER;
	bound->kind = FTD_SPAN_MARKER;
	for (size_t i = layout->common_count; i < layout->count && count < RULE_FIELDS; i++) {
		const struct ftd_field *field = &layout->fields[i];

		if (field->kind == FTD_FIELD_INTEGER || field->kind == FTD_FIELD_STRING)
			bound->fields[count++] = field;
	}
}

/* The event's first rule goes in `first`, and any others after it. */
static void add_rule(struct model *model, struct bound_rule *first, struct bound_rule added)
{
	struct bound_rule *place =
		first->action ? arena_alloc(&model->arena, sizeof(*place)) : first;

	model->out_of_memory |= !place;
	if (!place)
		return;
	added.next = first->next;
	first->next = place;
	*place = added;
}

static void bind_kind(struct model *model, struct bound_rule *first, const struct span_kind *kind,
                      const struct ftd_event *event)
{
	if (kind->unit && !model->capture->facts->clock_is_ns)
		return;
	for (const struct span_rule *rule = kind->rules; rule && rule->event; rule++) {
		struct view stem;

		if (!event_matches(rule->event, event, &stem))
			continue;
		struct bound_rule bound = { .action = rule->action,
			                    .kind = kind->id,
			                    .source = rule,
			                    .first_key = kind->id,
			                    .stem = stem };

		if (strchr(rule->event, '*'))
			bound.first_key += view_hash(stem);
		if (bind_fields(&bound, rule, event)) {
			add_rule(model, first, bound);
			return;
		}
	}
}

void rules_bind(struct model *model, struct bound_rule *first, const struct ftd_event *event)
{
	for (size_t i = 0; i < span_kind_count; i++)
		bind_kind(model, first, &span_kinds[i], event);
	if (!first->action && event_may_be_marker(event))
		bind_marker(first, event_layout(event));
	if (first->action == ACT_SWITCH)
		model->state_bits = find_state_bits(model, event, first);
	if (first->action == ACT_RETURN && model->watched & ~model->begun & KIND(CALL))
		model->has_returns_only = graph_has_returns_only(model);
	first->is_bound = true;
	first->is_shown = model->shown & (first->action ? FTD_SPAN_BIT(first->kind) : UINT32_MAX);
	for (struct bound_rule *rule = first; rule; rule = rule->next) {
		unsigned flags = actions[rule->action].flags;
		uint32_t own = FTD_SPAN_BIT(rule->kind);
		uint32_t begins = actions[rule->action].also_begins | (flags & BEGINS ? own : 0);
		uint32_t ends = actions[rule->action].also_ends | (flags & ENDS ? own : 0);

		rule->row = span_kind_of(rule->kind);
		model->begun |= begins;
		model->ended |= ends;
		model->has_wakings |= rule->action == ACT_WAKING;
		if (rule->action && !(flags & STANDS_ALONE))
			note_cut_event(model, event, rule,
			               flags & MOVES_TASKS ? begins | ends : own);
		if (flags & MOVES_TASKS || model->watched & own)
			rule->act = actions[rule->action].act;
	}
}
