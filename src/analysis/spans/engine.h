/* The inside of the engine, which owns all its parts. For the files behind analysis/spans.h. */
#pragma once

#include "analysis/spans/filter.h"
#include "analysis/spans/model.h"
#include "analysis/spans/read_ahead.h"

struct lane_watch {
	struct traced_cpu *cpu;
	uint64_t bit;     /* among its CPU's lanes */
	int32_t idle_pid; /* see hongmeng.h */
	bool is_blind;
};

struct spans {
	struct model model;
	struct read_ahead ahead;
	const struct queued_record *given;
	bool has_more;
	uint64_t epoch;
	struct lane_watch *watches; /* by lane */
	struct bound_rule *rules;   /* by event index */
	struct bound_rule custom_begin, custom_end;
	struct span_filter filter;
};

/* Binds all of an event's rules, and notes in the model which kinds it begins and ends. */
void rules_bind(struct model *model, struct bound_rule *first, const struct ftd_event *event);

/* Appends a field to a key. False, with the error, if the event has none of that name. */
bool span_key_add(struct span_key *key, const struct ftd_event *event, struct view name,
                  struct ftd_error *error);

/* How this kernel writes sched_switch's prev_state. */
struct state_bits find_state_bits(struct model *model, const struct ftd_event *event,
                                  const struct bound_rule *rule);
/* Whether a call graph has returns only, as the kernel writes it with tracing_thresh. */
bool graph_has_returns_only(struct model *model);
/* Adds to model->cut_kinds the kinds in which the event's records could now be paired wrongly. */
void note_cut_event(struct model *model, const struct ftd_event *event,
                    const struct bound_rule *rule, uint32_t kinds);
