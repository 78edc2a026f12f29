/* What can no longer be measured in an export that left out some tasks or some events. */
#include <stdio.h>

#include "analysis/spans/engine.h"
#include "input/exported.h"

/* All the records that could end one of these are written by its own task. */
#define OWN_TASK_KINDS                                                                             \
	(KIND(RUN) | KIND(SYSCALL) | KIND(IRQ) | KIND(VECTOR) | KIND(SOFTIRQ) | KIND(TIMER) |      \
	 KIND(WORK) | KIND(MARKER) | KIND(CALL))

/* Where the whole has both events, `kept` does not time a span. With no name, all of a system. */
static const struct {
	const char *kept_system, *kept, *cut_system, *cut;
} stand_ins[] = {
	{ "sched", "sched_wakeup", "sched", "sched_waking" },
	{ "raw_syscalls", NULL, "syscalls", NULL },
	{ "syscalls", NULL, "raw_syscalls", NULL },
};

/* Any of its events could have ended a span, or taken its key for another. */
static enum event_cut cut_of_kind(const struct contents *contents, const struct span_kind *kind)
{
	enum event_cut cut = CUT_NONE;

	for (const struct span_rule *rule = kind->rules; rule && rule->event; rule++) {
		char system[32];

		if ((rule->action == ACT_BEGIN || rule->action == ACT_END) &&
		    sscanf(rule->event, "%31[^:]", system) == 1)
			cut = MAX(cut,
			          exported_cut(contents, system, strchr(rule->event, ':') + 1));
	}
	return cut;
}

void note_cut_event(struct model *model, const struct ftd_event *event,
                    const struct bound_rule *rule, uint32_t kinds)
{
	const struct contents *contents = &model->capture->contents;
	enum event_cut cut = exported_cut(contents, event->system, event->name);

	cut = MAX(cut, cut_of_kind(contents, rule->row));
	for (size_t i = 0; i < ARRAY_SIZE(stand_ins); i++) {
		if (equal(stand_ins[i].kept_system, event->system) &&
		    (!stand_ins[i].kept || equal(stand_ins[i].kept, event->name)))
			cut = MAX(cut, exported_cut(contents, stand_ins[i].cut_system,
			                            stand_ins[i].cut));
	}
	if (cut != CUT_NONE)
		model->shortened_kinds |= kinds;
	if (cut == CUT_BY_TASK && !rule->row->stays_in_task)
		model->cut_kinds |= kinds & ~OWN_TASK_KINDS;
	/* The record of a return holds the call's own times. */
	if (cut == CUT_BY_FIELDS)
		model->cut_kinds |= kinds & ~KIND(CALL);
}
