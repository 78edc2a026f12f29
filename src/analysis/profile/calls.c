#include "analysis/profile/calls.h"

/* A span's note is the index of one of these, plus 1. */
struct open_call {
	uint32_t name, node;
	/* Of the whole calls inside it, even those inside a call that is not whole. */
	uint64_t children, children_off_cpu;
	uint64_t children_seen_off_cpu; /* as far as the engine knew */
	uint64_t pruned[ACTIVITIES];    /* time in pruned calls inside it, which it is drawn with */
	size_t next_spare;
	bool is_pruned, has_children, has_resumed;
};

static struct open_call *call_of(const struct profile *profile, const struct ftd_span *span)
{
	uint64_t note = span ? *span_note(span) : 0;

	return note ? &profile->calls.items[note - 1] : NULL;
}

static struct open_call *new_call(struct profile *profile)
{
	if (!profile->spare_call)
		return LIST_ADD(&profile->calls);
	struct open_call *call = &profile->calls.items[profile->spare_call - 1];

	profile->spare_call = call->next_spare;
	*call = (struct open_call){ 0 };
	return call;
}

static bool prunes(const struct profile *profile)
{
	return profile->selection && profile->selection->picks;
}

static uint32_t outermost_node(struct profile *profile, const struct ftd_span *span)
{
	struct tree *tree = &profile->trees[FROM_GRAPH];
	uint32_t task = tree_child(tree, TREE_ROOT, profile_name(profile, span_of(span->comm)));

	if (span->depth <= 0 || prunes(profile))
		return task;
	return tree_child(tree, task, profile_name(profile, span_of(UNSEEN_CALLERS)));
}

void profile_begin_call(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct profile *profile = context;
	struct open_call *call = new_call(profile);

	profile->out_of_memory |= !call;
	if (!call)
		return;
	*span_note(span) = (uint64_t)(call - profile->calls.items) + 1;
	call->name = profile_name_address(profile, span->id);
	call->is_pruned = prunes(profile) && !picks_have(profile->selection->picks, record->lane,
	                                                 spans_ordinal(profile->spans));
	if (!profile->has_trees)
		return;
	const struct open_call *parent = call_of(profile, span->parent);

	call->node = parent ? parent->node : outermost_node(profile, span);
	if (!call->is_pruned)
		call->node = tree_child(&profile->trees[FROM_GRAPH], call->node, call->name);
}

/* With the tracer's option sleep-time off, the kernel has taken sleep out of its durations. */
static uint64_t seen_off_cpu(const struct ftd_span *span)
{
	return span->duration + span->off_cpu / 2 < span->end - span->start ? 0 : span->off_cpu;
}

/*
 * A graph of chosen tasks may show neither a switch nor another task. Then only the functions tell:
 * one that ran the end of a switch slept, and so did a sleeper that is not traced any deeper.
 */
static bool slept_unseen(const struct profile *profile, const struct open_call *call,
                         const struct ftd_span *span)
{
	return !span->off_cpu &&
	       (call->has_resumed ||
	        (!call->has_children && !profile->has_switches &&
	         profile_function(profile, call->name)->scheduling == SCHEDULING_SLEEPS));
}

static void split_own_time(const struct profile *profile, const struct open_call *call,
                           const struct ftd_span *span, uint64_t *self)
{
	uint64_t own = span->duration - MIN(call->children, span->duration);
	uint64_t off_cpu = seen_off_cpu(span);

	self[OFF_CPU] = slept_unseen(profile, call, span)
	                        ? own
	                        : MIN(off_cpu - MIN(call->children_seen_off_cpu, off_cpu), own);
	self[ON_CPU] = own - self[OFF_CPU];
}

static void count_call(struct profile *profile, const struct open_call *call, uint64_t duration,
                       const uint64_t *self)
{
	struct profile_function *function = profile_function(profile, call->name);

	profile->counts[FROM_GRAPH]++;
	function->counts[FROM_GRAPH]++;
	function->total += duration;
	function->max = MAX(function->max, duration);
	function->off_cpu += MIN(call->children_off_cpu + self[OFF_CPU], duration);
	for (enum activity activity = ON_CPU; activity < ACTIVITIES; activity++) {
		function->self[activity] += self[activity];
		profile->time[activity] += self[activity];
		tree_weigh(&profile->trees[FROM_GRAPH], call->node, activity,
		           self[activity] + call->pruned[activity]);
	}
}

static void tell_parent(const struct profile *profile, struct open_call *parent,
                        const struct open_call *call, const struct ftd_span *span,
                        const uint64_t *self)
{
	bool is_whole = span->fate == FTD_SPAN_WHOLE;

	parent->has_children = true;
	parent->has_resumed |=
		profile_function(profile, call->name)->scheduling == SCHEDULING_RESUMES;
	/* An interrupt may come after the kernel has timed a return, and before it records that. */
	parent->children += MAX(is_whole ? span->duration : 0, call->children);
	parent->children_seen_off_cpu +=
		is_whole ? seen_off_cpu(span) : call->children_seen_off_cpu;
	parent->children_off_cpu += call->children_off_cpu + self[OFF_CPU];
	for (enum activity activity = ON_CPU; call->is_pruned && activity < ACTIVITIES; activity++)
		parent->pruned[activity] += self[activity] + call->pruned[activity];
}

void profile_end_call(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct profile *profile = context;
	struct open_call *call = call_of(profile, span), *parent = call_of(profile, span->parent);
	bool is_picked = spans_picks(profile->spans, span);
	uint64_t self[ACTIVITIES] = { 0 };

	(void)record;
	profile->has_evidence[FROM_GRAPH] = true;
	profile->fates[span->fate] += is_picked;
	if (!call)
		return;
	if (LIKELY(span->fate == FTD_SPAN_WHOLE)) {
		split_own_time(profile, call, span, self);
		if (is_picked)
			count_call(profile, call, span->duration, self);
	}
	if (parent)
		tell_parent(profile, parent, call, span, self);
	call->next_spare = profile->spare_call;
	profile->spare_call = *span_note(span);
}
