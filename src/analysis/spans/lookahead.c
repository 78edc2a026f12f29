/*
 * Two things must be known before the first record is paired, and neither the formats nor the
 * kernel's version settle them. Each is found by a short look at the capture's first records.
 */
#include "analysis/spans/engine.h"
#include "input/exported.h"
#include "kernel/quirks.h"
#include "stream/merge.h"

#define ENOUGH_RECORDS 4096 /* of the event in question */

/* Shows records to `look` until it returns false. The pass itself reports what cannot be read. */
static void look_ahead(struct model *model,
                       bool (*look)(void *context, const struct ftd_record *record), void *context)
{
	CLEANUP(merge_free) struct merge merge;
	struct ftd_error error = { 0 };

	if (merge_init(&merge, model->capture, NULL, LANES_UNNAMED, &error)) {
		for (struct lane *lane; (lane = merge_winner(&merge));
		     merge_advance(&merge, lane)) {
			if (lane->head.kind == FTD_RECORD_EVENT && !look(context, &lane->head))
				break;
		}
		merge_check(&merge, &error);
	}
	model->out_of_memory |= error.code == FTD_ERR_MEMORY;
}

struct switch_evidence {
	const struct ftd_event *event;
	const struct bound_rule *rule;
	unsigned possible; /* a bit for each enum state_encoding */
	unsigned switches;
};

/* The idle task is always runnable, so its switches tell the encodings apart. */
static unsigned possible_encodings(uint64_t state, bool is_idle)
{
	bool is_bit = state && !(state & (state - 1)) && state <= STATE_PREEMPTED;
	bool as_bits = is_idle ? !state || state == STATE_PREEMPTED : !state || is_bit;
	bool shifted = is_idle ? state == 1 || state == STATE_PREEMPTED : is_bit;
	bool as_index = state <= (is_idle ? 0 : LAST_STATE_INDEX) || state > STATE_PREEMPTED;

	return (unsigned)(as_bits << STATES_AS_BITS | shifted << STATES_SHIFTED |
	                  as_index << STATES_AS_INDEX);
}

static bool look_at_switch(void *context, const struct ftd_record *record)
{
	struct switch_evidence *found = context;
	const struct ftd_field *const *fields = found->rule->fields;

	if (record->event != found->event)
		return true;
	unsigned left = found->possible &
	                possible_encodings(record_integer(record, fields[SWITCH_STATE]),
	                                   !record_integer(record, fields[SWITCH_PREV_PID]));

	if (left)
		found->possible = left;
	return found->possible & (found->possible - 1) && ++found->switches < ENOUGH_RECORDS;
}

/* Both fixes went to stable kernels and to distributions, so the version only breaks a tie. */
static enum state_encoding find_encoding(struct model *model, const struct ftd_event *event,
                                         const struct bound_rule *rule)
{
	const struct machine *machine = &model->capture->facts->machine;
	struct switch_evidence found = { event, rule, 1U << STATES_AS_BITS | 1U << STATES_SHIFTED,
		                         0 };

	if (machine->version && kernel_since(machine, LINUX(4, 20, 0)))
		return STATES_AS_BITS;
	if (!kernel_since(machine, LINUX(4, 15, 0)))
		found.possible |= 1U << STATES_AS_INDEX;
	look_ahead(model, look_at_switch, &found);
	if (found.possible & 1U << STATES_AS_INDEX)
		return STATES_AS_INDEX;
	if (found.possible & 1U << STATES_AS_BITS && kernel_since(machine, LINUX(4, 19, 0)))
		return STATES_AS_BITS;
	return found.possible & 1U << STATES_SHIFTED ? STATES_SHIFTED : STATES_AS_BITS;
}

struct state_bits find_state_bits(struct model *model, const struct ftd_event *event,
                                  const struct bound_rule *rule)
{
	if (kernel_has(&model->capture->facts->machine, QUIRK_REPORTED_TASK_STATES))
		return (struct state_bits){ .not_runnable = 0xff,
			                    .dead = 0x30,
			                    .encoding = find_encoding(model, event, rule) };
	/* Older kernels give a task's own state. The letters that print it show its high bits. */
	return (struct state_bits){
		.not_runnable = event_mentions(event, "\"P\"") ? 0x3ff : 0x1ff,
		.dead = 0x70,
		.no_load = event_mentions(event, "\"N\"") ? 0x400 : 0,
	};
}

struct call_counts {
	unsigned entries, returns;
};

static bool look_at_call(void *context, const struct ftd_record *record)
{
	struct call_counts *found = context;

	found->entries += record->event->class == EVENT_GRAPH_ENTRY;
	found->returns += record->event->class == EVENT_GRAPH_EXIT;
	return !found->entries && found->returns < ENOUGH_RECORDS;
}

bool graph_has_returns_only(struct model *model)
{
	const struct contents *contents = &model->capture->contents;
	struct call_counts found = { 0 };

	/* The whole had entries, and this is a cut that lacks them. */
	if (exported_cut(contents, "ftrace", "funcgraph_entry") ||
	    exported_cut(contents, "ftrace", "fgraph_retaddr_entry"))
		return false;
	look_ahead(model, look_at_call, &found);
	return !found.entries;
}
