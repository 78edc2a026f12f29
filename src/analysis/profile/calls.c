/* A profile's times, from the calls of the function graph. */
#include "analysis/profile/profile.h"

/* A span's note points to one of these. */
struct open_call {
	struct open_call *parent; /* or the next spare one */
	uint32_t name, node;
	/* Of the whole calls inside it, even those inside a call that is not whole. */
	uint64_t children, children_off_cpu;
	uint64_t children_seen_off_cpu; /* as far as the engine knew */
	uint64_t pruned[ACTIVITIES];    /* time in pruned calls inside it, which it is drawn with */
	bool is_pruned, has_children, has_resumed;
};

union call_note {
	uint64_t word;
	struct open_call *call;
};

static struct open_call **call_of(const struct ftd_span *span)
{
	return &((union call_note *)span_note(span))->call;
}

static struct open_call *new_call(struct profile *profile)
{
	struct open_call *call = profile->spare_calls;

	if (UNLIKELY(!call))
		return arena_alloc(&profile->arena, sizeof(*call));
	profile->spare_calls = call->parent;
	*call = (struct open_call){ 0 };
	return call;
}

static bool prunes(const struct profile *profile)
{
	return profile->selection && profile->selection->chosen;
}

static uint32_t outermost_node(struct profile *profile, const struct ftd_span *span)
{
	struct tree *tree = &profile->trees[FROM_GRAPH];
	uint32_t task = tree_child(tree, TREE_ROOT, profile_name(profile, view_of(span->comm)));

	if (span->depth <= 0 || prunes(profile))
		return task;
	return tree_child(tree, task, profile_name(profile, view_of(UNSEEN_CALLERS)));
}

void profile_begin_call(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct profile *profile = context;
	struct open_call *call = new_call(profile);

	profile->out_of_memory |= !call;
	if (!call)
		return;
	*call_of(span) = call;
	call->parent = span->parent ? *call_of(span->parent) : NULL;
	call->name = profile_name_address(profile, span->id);
	call->children = span->children; /* in a graph of returns only, they came first */
	call->is_pruned =
		prunes(profile) && !record_bitmap_has(profile->selection->chosen, record->lane,
	                                              spans_ordinal(profile->spans));
	if (!profile->has_trees)
		return;
	call->node = call->parent ? call->parent->node : outermost_node(profile, span);
	if (!call->is_pruned)
		call->node = tree_child(&profile->trees[FROM_GRAPH], call->node, call->name);
}

/* With the tracer's option sleep-time off, the kernel has taken sleep out of its durations. */
static uint64_t seen_off_cpu(const struct ftd_span *span)
{
	if (LIKELY(!span->off_cpu))
		return 0;
	return span->duration + span->off_cpu / 2 < span->end - span->start ? 0 : span->off_cpu;
}

/*
 * A graph of chosen tasks may show neither a switch nor another task. Then only the functions tell:
 * one that ran the end of a switch slept, and so did a sleeper that is not traced any deeper.
 */
static bool slept_unseen(const struct profile *profile, const struct open_call *call)
{
	return call->has_resumed ||
	       (profile_function(profile, call->name)->scheduling == SCHEDULING_SLEEPS &&
	        !call->has_children && !profile->has_switches);
}

static void split_own_time(const struct profile *profile, const struct open_call *call,
                           const struct ftd_span *span, uint64_t *self)
{
	uint64_t own = span->duration - MIN(call->children, span->duration);

	if (UNLIKELY(span->off_cpu)) {
		uint64_t off_cpu = seen_off_cpu(span);

		self[OFF_CPU] = MIN(off_cpu - MIN(call->children_seen_off_cpu, off_cpu), own);
	} else if (UNLIKELY(slept_unseen(profile, call))) {
		self[OFF_CPU] = own;
	}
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
		if (profile->has_self_times && self[activity])
			profile->out_of_memory |=
				!spread_add(&function->self_times[activity], self[activity]);
		tree_weigh(&profile->trees[FROM_GRAPH], call->node, activity,
		           self[activity] + call->pruned[activity]);
	}
}

static void tell_parent(const struct profile *profile, const struct open_call *call,
                        const struct ftd_span *span, const uint64_t *self)
{
	struct open_call *parent = call->parent;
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
	struct open_call *call = *call_of(span);
	bool is_selected = !profile->selection || spans_selects(profile->spans, span);
	uint64_t self[ACTIVITIES] = { 0 };

	(void)record;
	profile->has_evidence[FROM_GRAPH] = true;
	profile->fates[span->fate] += is_selected;
	if (!call)
		return;
	if (LIKELY(span->fate == FTD_SPAN_WHOLE)) {
		split_own_time(profile, call, span, self);
		if (is_selected)
			count_call(profile, call, span->duration, self);
	}
	if (call->parent)
		tell_parent(profile, call, span, self);
	call->parent = profile->spare_calls;
	profile->spare_calls = call;
}
