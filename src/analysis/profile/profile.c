#include "analysis/profile/profile.h"

#define TRAMPOLINE_MARKER INT32_MAX /* in a stack trace, where the tracer's own code was */
/* These do little but switch away. */
#define SLEEPERS                                                                                   \
	"schedule __schedule schedule_idle schedule_rtlock schedule_timeout io_schedule "          \
	"io_schedule_timeout schedule_hrtimeout_range"

/* A call's note. */
struct open_call {
	uint32_t name, node;
	/* Of the whole calls inside it, even those inside a call that is not whole. */
	uint64_t children, children_off_cpu;
	uint64_t children_seen_off_cpu; /* as far as the engine knew */
	uint64_t pruned[ACTIVITIES];    /* time in pruned calls inside it, which it is drawn with */
	bool is_pruned, has_children, has_resumed;
};

/* ---- Names and trees. Without memory, these give 0, and the pass stops. ---- */

static uint32_t number_name(struct profile *profile, const char *name)
{
	struct profile_function *function = model_allocated(
		&profile->spans->model,
		dictionary_add(&profile->functions, view_of(name), sizeof(*function)));

	return function ? (uint32_t)(function - profile_function(profile, 0)) : 0;
}

HOT_INLINE uint32_t number_address(struct profile *profile, uint64_t address)
{
	struct known_function *known = model_function(&profile->spans->model, address);

	if (UNLIKELY(!known->note)) {
		known->note = number_name(profile, known->name);
		struct profile_function *function = profile_function(profile, known->note);

		function->sleeps = matches_any(SLEEPERS, known->name);
		/* The compiler may add a suffix, such as ".isra.0". */
		function->resumes = starts_with(known->name, "finish_task_switch");
	}
	return known->note;
}

/* Finds or adds a node. A profile that has no trees stays at their roots. */
HOT_INLINE uint32_t child_node(struct profile *profile, enum evidence evidence, uint32_t parent,
                               uint32_t name)
{
	struct map *nodes = &profile->trees[evidence];

	if (!profile->has_trees)
		return TREE_ROOT;
	struct tree_node *node = model_allocated(
		&profile->spans->model,
		map_add(nodes, (struct tree_node){ .parent = parent, .name = name }.key,
	                sizeof(*node)));

	return node ? (uint32_t)(node - (struct tree_node *)nodes->items) : TREE_ROOT;
}

HOT_INLINE uint32_t task_node(struct profile *profile, enum evidence evidence, const char *comm)
{
	return profile->has_trees
	               ? child_node(profile, evidence, TREE_ROOT, number_name(profile, comm))
	               : TREE_ROOT;
}

HOT_INLINE void weigh(struct profile *profile, enum evidence evidence, uint32_t node,
                      enum activity activity, uint64_t weight)
{
	((struct tree_node *)profile->trees[evidence].items)[node].weights[activity] += weight;
}

/* ---- Times, from the calls of the function graph ---- */

static struct open_call *call_of(const struct ftd_span *span)
{
	return (struct open_call *)span_note(span);
}

static void begin_call(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct profile *profile = context;
	const struct ftd_selection *selection = profile->spans->filter.selection;
	const struct record_bitmap *chosen = selection ? selection->chosen : NULL;
	struct open_call *call = call_of(span);

	*call = (struct open_call){
		.name = number_address(profile, span->id),
		.children = span->children, /* in a graph of returns only, they came first */
		.is_pruned =
			!record_bitmap_allows(chosen, record->lane, profile->spans->given->ordinal),
	};
	if (!profile->has_trees)
		return;
	call->node = span->parent ? call_of(span->parent)->node
	                          : task_node(profile, FROM_GRAPH, span->comm);
	if (!span->parent && span->depth > 0 && !chosen)
		call->node = child_node(profile, FROM_GRAPH, call->node, UNSEEN_CALLERS);
	if (!call->is_pruned)
		call->node = child_node(profile, FROM_GRAPH, call->node, call->name);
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
	       (profile_function(profile, call->name)->sleeps && !call->has_children &&
	        !model_has_switches(&profile->spans->model));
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
			profile->spans->model.out_of_memory |=
				!spread_add(&function->self_times[activity], self[activity]);
		weigh(profile, FROM_GRAPH, call->node, activity,
		      self[activity] + call->pruned[activity]);
	}
}

static void tell_parent(const struct profile *profile, const struct open_call *call,
                        const struct ftd_span *span, const uint64_t *self)
{
	struct open_call *parent = call_of(span->parent);
	bool is_whole = span->fate == FTD_SPAN_WHOLE;

	parent->has_children = true;
	parent->has_resumed |= profile_function(profile, call->name)->resumes;
	/* An interrupt may come after the kernel has timed a return, and before it records that. */
	parent->children += MAX(is_whole ? span->duration : 0, call->children);
	parent->children_seen_off_cpu +=
		is_whole ? seen_off_cpu(span) : call->children_seen_off_cpu;
	parent->children_off_cpu += call->children_off_cpu + self[OFF_CPU];
	for (enum activity activity = ON_CPU; call->is_pruned && activity < ACTIVITIES; activity++)
		parent->pruned[activity] += self[activity] + call->pruned[activity];
}

static void end_call(void *context, const struct ftd_span *span,
                     const struct ftd_record *record UNUSED)
{
	struct profile *profile = context;
	const struct open_call *call = call_of(span);
	bool is_selected = spans_selects(profile->spans, span);
	uint64_t self[ACTIVITIES] = { 0 };

	profile->has_evidence[FROM_GRAPH] = true;
	profile->fates[span->fate] += is_selected;
	if (LIKELY(span->fate == FTD_SPAN_WHOLE)) {
		split_own_time(profile, call, span, self);
		if (is_selected)
			count_call(profile, call, span->duration, self);
	}
	if (span->parent && span->fate != FTD_SPAN_NO_BEGIN)
		tell_parent(profile, call, span, self);
}

/* ---- Counts, from the function tracer and from stack traces ---- */

/* The tracer knows a function's caller, and no more of the stack. */
static void add_traced_call(struct profile *profile, const struct sample_event *fields,
                            const struct ftd_record *record)
{
	uint32_t name = number_address(profile, record_integer(record, fields->where));
	uint64_t count = fields->count ? record_integer(record, fields->count) : 1;

	profile->counts[FROM_TRACER] += count;
	profile_function(profile, name)->counts[FROM_TRACER] += count;
	if (!profile->has_trees)
		return;
	uint64_t caller = fields->parent_ip ? record_integer(record, fields->parent_ip) : 0;
	uint32_t node = task_node(profile, FROM_TRACER, record->comm);

	if (caller)
		node = child_node(profile, FROM_TRACER, node, number_address(profile, caller));
	weigh(profile, FROM_TRACER, child_node(profile, FROM_TRACER, node, name), ON_CPU, count);
}

/* Old kernels end the list with ULONG_MAX. */
static size_t count_callers(const struct machine *machine, struct value callers)
{
	uint64_t end_mark = extend(UINT64_MAX, machine->long_size, false);
	size_t count = 0;

	while (count < callers.size / machine->long_size &&
	       load_long(machine, callers.bytes + count * machine->long_size) != end_mark)
		count++;
	return count;
}

static void add_stack(struct profile *profile, struct value callers, const char *comm)
{
	const struct machine *machine = &profile->capture->facts->machine;
	uint32_t node = task_node(profile, FROM_STACKS, comm);
	uint64_t serial = ++profile->counts[FROM_STACKS];
	struct profile_function *function = NULL;

	for (size_t i = count_callers(machine, callers); i--;) {
		uint64_t address = load_long(machine, callers.bytes + i * machine->long_size);

		if (!address || address == TRAMPOLINE_MARKER)
			continue;
		uint32_t name = number_address(profile, address);

		function = profile_function(profile, name);
		function->counts[FROM_STACKS] += function->last_stack != serial;
		function->last_stack = serial;
		node = child_node(profile, FROM_STACKS, node, name);
	}
	if (function)
		function->innermost++;
	weigh(profile, FROM_STACKS, node, ON_CPU, 1);
}

static void take_sample(void *context, const struct ftd_record *record)
{
	struct profile *profile = context;

	for (size_t i = 0; record->kind == FTD_RECORD_EVENT && i < ARRAY_SIZE(profile->samples);
	     i++) {
		const struct sample_event *sample = &profile->samples[i];

		if (record->event != sample->event || !sample->where)
			continue;
		profile->has_evidence[sample->evidence] = true;
		if (!spans_record_is_selected(profile->spans))
			return;
		if (sample->evidence == FROM_TRACER)
			add_traced_call(profile, sample, record);
		else
			add_stack(profile, record_bytes(record, sample->where), record->comm);
	}
}

static struct sample_event find_sample(const struct catalog *catalog, const char *name,
                                       enum evidence evidence)
{
	const struct ftd_event *event = catalog_find(catalog, "ftrace", name);

	return (struct sample_event){ event, evidence,
		                      evidence == FROM_TRACER
		                              ? event_field(event, "ip", FTD_FIELD_INTEGER)
		                              : event_field(event, "caller", FTD_FIELD_ARRAY),
		                      event_field(event, "parent_ip", FTD_FIELD_INTEGER),
		                      event_field(event, "count", FTD_FIELD_INTEGER) };
}

/* ---- The whole ---- */

bool profile_watch(struct profile *profile, struct spans *spans, struct ftd_error *error)
{
	const struct span_watcher watcher = { .kinds = KIND(CALL),
		                              .note_size = sizeof(struct open_call),
		                              .context = profile,
		                              .begin = begin_call,
		                              .end = end_call,
		                              .record = take_sample,
		                              .skipped_kinds = KIND(CALL) | TASK_STATES };

	profile->spans = spans;
	profile->capture = spans->model.capture;
	profile->samples[0] = find_sample(profile->capture->catalog, "function", FROM_TRACER);
	profile->samples[1] = find_sample(profile->capture->catalog, "func_repeats", FROM_TRACER);
	profile->samples[2] = find_sample(profile->capture->catalog, "kernel_stack", FROM_STACKS);
	number_name(profile, "<?callers>");
	for (size_t i = 0; i < EVIDENCE_KINDS; i++)
		model_allocated(&spans->model,
		                map_add(&profile->trees[i], UINT64_MAX, sizeof(struct tree_node)));
	return spans_watch(spans, &watcher, error);
}

/* The best that is selected; else the best in the capture, which makes an empty result. */
static bool choose_evidence(struct profile *profile)
{
	static const enum evidence for_functions[] = { FROM_GRAPH, FROM_TRACER, FROM_STACKS };
	static const enum evidence for_trees[] = { FROM_GRAPH, FROM_STACKS, FROM_TRACER };
	bool is_any_selected = profile->counts[FROM_GRAPH] || profile->counts[FROM_TRACER] ||
	                       profile->counts[FROM_STACKS];

	for (size_t i = 0; i < EVIDENCE_KINDS; i++) {
		enum evidence evidence = profile->evidence =
			(profile->has_trees ? for_trees : for_functions)[i];

		if (is_any_selected ? profile->counts[evidence] : profile->has_evidence[evidence])
			return true;
	}
	return false;
}

static int costliest_first(const void *left, const void *right, void *context)
{
	const struct profile_function *a = left, *b = right;
	enum evidence evidence = ((const struct profile *)context)->evidence;
	int order = evidence == FROM_GRAPH && a->counts[evidence] && b->counts[evidence]
	                    ? COMPARE(b->self[ON_CPU], a->self[ON_CPU])
	                    : COMPARE(b->counts[evidence], a->counts[evidence]);

	if (!order && evidence == FROM_GRAPH)
		order = COMPARE(b->total, a->total);
	if (!order && evidence == FROM_STACKS)
		order = COMPARE(b->innermost, a->innermost);
	return order ? order : compare_texts(a->term.text, b->term.text);
}

bool profile_finish(struct profile *profile, struct ftd_error *error)
{
	struct map *functions = &profile->functions.map;

	if (!choose_evidence(profile))
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: there are no calls or stack traces to make a profile from; enable the tracer function_graph (or function, or options/stacktrace for events), and trace again",
			profile->capture->contents.path);
	FOR_EACH(const struct profile_function, function, functions)
		profile->counted += function->counts[profile->evidence] != 0;
	if (!profile->has_trees)
		qsort_r(functions->items, functions->count, sizeof(struct profile_function),
		        costliest_first, profile);
	return true;
}

void profile_free(struct profile *profile)
{
	FOR_EACH(struct profile_function, function, &profile->functions.map) {
		for (enum activity activity = ON_CPU; activity < ACTIVITIES; activity++)
			spread_free(&function->self_times[activity]);
	}
	dictionary_free(&profile->functions);
	for (size_t i = 0; i < EVIDENCE_KINDS; i++)
		map_free(&profile->trees[i]);
}
