/*
 * Two things must be known before the first record is paired, and neither the formats nor the
 * kernel's version settle them. Each is found by a short look at the capture's first records.
 */
#include "analysis/spans/engine.h"
#include "input/exported.h"

#define ENOUGH_RECORDS 4096 /* of the event in question */

struct evidence {
	const struct ftd_event *event;
	const struct bound_rule *rule;
	unsigned possible; /* a bit for each enum state_encoding */
	unsigned records;
	bool has_entries;
};

/* Shows records to `look` until it returns false. The pass itself reports what cannot be read. */
static void look_ahead(struct model *model, struct evidence *found,
                       bool (*look)(struct evidence *found, const struct ftd_record *record))
{
	CLEANUP(merge_free) struct merge merge;
	struct ftd_error error = { 0 };

	if (merge_init(&merge, model->capture, NULL, LANES_UNNAMED, &error)) {
		for (struct lane *lane;
		     found->records < ENOUGH_RECORDS && (lane = merge_winner(&merge));
		     merge_advance(&merge, lane)) {
			if (lane->head.kind == FTD_RECORD_EVENT && !look(found, &lane->head))
				break;
		}
		merge_check(&merge, &error);
	}
	model->out_of_memory |= error.code == FTD_ERR_MEMORY;
}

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

static bool look_at_switch(struct evidence *found, const struct ftd_record *record)
{
	const struct ftd_field *const *fields = found->rule->fields;

	if (record->event != found->event)
		return true;
	unsigned left = found->possible &
	                possible_encodings(record_integer(record, fields[FIELD_STATUS]),
	                                   !record_integer(record, fields[FIELD_PREV_PID]));

	if (left)
		found->possible = left;
	found->records++;
	return found->possible & (found->possible - 1);
}

/* Both fixes went to stable kernels and to distributions, so the version only breaks a tie. */
static enum state_encoding find_encoding(struct model *model, const struct ftd_event *event,
                                         const struct bound_rule *rule)
{
	const struct machine *machine = &model->capture->facts->machine;
	struct evidence found = { event, rule,
		                  .possible = 1U << STATES_AS_BITS | 1U << STATES_SHIFTED };

	if (machine->version && kernel_since(machine, LINUX(4, 20, 0)))
		return STATES_AS_BITS;
	if (!kernel_since(machine, LINUX(4, 15, 0)))
		found.possible |= 1U << STATES_AS_INDEX;
	look_ahead(model, &found, look_at_switch);
	if (found.possible & 1U << STATES_AS_INDEX)
		return STATES_AS_INDEX;
	if (found.possible & 1U << STATES_AS_BITS && kernel_since(machine, LINUX(4, 19, 0)))
		return STATES_AS_BITS;
	return found.possible & 1U << STATES_SHIFTED ? STATES_SHIFTED : STATES_AS_BITS;
}

void find_state_bits(struct model *model, const struct ftd_event *event, struct bound_rule *rule)
{
	if (kernel_has(&model->capture->facts->machine, QUIRK_REPORTED_TASK_STATES)) {
		rule->not_runnable = 0xff;
		rule->dead = 0x30;
		rule->encoding = find_encoding(model, event, rule);
		model->has_shifted_states = rule->encoding == STATES_SHIFTED;
		return;
	}
	/* Older kernels give a task's own state. The letters that print it show its high bits. */
	rule->not_runnable = event_mentions(event, "\"P\"") ? 0x3ff : 0x1ff;
	rule->dead = 0x70;
	rule->no_load = event_mentions(event, "\"N\"") ? 0x400 : 0;
}

static bool look_at_call(struct evidence *found, const struct ftd_record *record)
{
	found->records += record->event->class == EVENT_GRAPH_EXIT;
	found->has_entries = record->event->class == EVENT_GRAPH_ENTRY;
	return !found->has_entries;
}

bool graph_has_returns_only(struct model *model)
{
	const struct contents *contents = &model->capture->contents;
	struct evidence found = { 0 };

	/* The whole had entries, and this is a cut that lacks them. */
	if (exported_cut(contents, "ftrace", "funcgraph_entry") ||
	    exported_cut(contents, "ftrace", "fgraph_retaddr_entry"))
		return false;
	look_ahead(model, &found, look_at_call);
	return !found.has_entries;
}
