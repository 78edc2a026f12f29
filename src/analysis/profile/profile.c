#include "analysis/profile/profile.h"

static enum scheduling scheduling_of(const char *name)
{
	static const char *const sleepers[] = {
		"schedule",
		"__schedule",
		"schedule_idle",
		"schedule_rtlock",
		"schedule_timeout",
		"io_schedule",
		"io_schedule_timeout",
		"schedule_hrtimeout_range",
	};

	for (size_t i = 0; i < ARRAY_SIZE(sleepers); i++) {
		if (equal(name, sleepers[i]))
			return SCHEDULING_SLEEPS;
	}
	/* The compiler may add a suffix, such as ".isra.0". */
	return starts_with(name, "finish_task_switch") ? SCHEDULING_RESUMES : SCHEDULING_NONE;
}

uint32_t profile_name(struct profile *profile, struct view name)
{
	struct profile_function *function =
		dictionary_add(&profile->functions, name, sizeof(*function));

	profile->out_of_memory |= !function;
	return function ? (uint32_t)(function - profile_function(profile, 0)) : 0;
}

uint32_t profile_learn_address(struct profile *profile, uint64_t address)
{
	const char *text = spans_function_name(profile->spans, address);
	uint32_t name = profile_name(profile, view_of(text));

	struct named_address *known = map_add(&profile->addresses, address, sizeof(*known));
	profile->out_of_memory |= !known;
	if (known)
		known->name = name;
	profile_function(profile, name)->scheduling = scheduling_of(text);
	return name;
}

bool profile_watch(struct profile *profile, struct spans *spans, struct ftd_error *error)
{
	const struct span_watcher watcher = { .kinds = FTD_SPAN_BIT(FTD_SPAN_CALL),
		                              .context = profile,
		                              .begin = profile_begin_call,
		                              .end = profile_end_call,
		                              .record = profile_add_sample,
		                              .skipped_kinds = KIND(CALL) };

	profile->spans = spans;
	/* Name 0 must exist, since it stands in when memory runs out. */
	profile_name(profile, view_of(UNSEEN_CALLERS));
	if (profile->out_of_memory || !profile_find_sample_fields(profile))
		return error_no_memory(error);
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
	const struct profile_function *a = *(const struct profile_function *const *)left;
	const struct profile_function *b = *(const struct profile_function *const *)right;
	enum evidence evidence = ((const struct profile *)context)->evidence;
	int order = evidence == FROM_GRAPH ? COMPARE(b->self[ON_CPU], a->self[ON_CPU])
	                                   : COMPARE(b->counts[evidence], a->counts[evidence]);

	if (!order && evidence == FROM_GRAPH)
		order = COMPARE(b->total, a->total);
	if (!order && evidence == FROM_STACKS)
		order = COMPARE(b->innermost, a->innermost);
	return order ? order : compare_texts(a->term.text, b->term.text);
}

bool profile_finish(struct profile *profile, struct ftd_error *error)
{
	for (size_t i = 0; i < EVIDENCE_KINDS; i++)
		profile->out_of_memory |= profile->trees[i].out_of_memory;
	if (profile->out_of_memory)
		return error_no_memory(error);
	if (!choose_evidence(profile))
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: there are no calls or stack traces to make a profile from; enable the tracer function_graph (or function, or options/stacktrace for events), and trace again",
			profile->capture->contents.path);
	for (uint32_t name = 0; name < profile->functions.map.count; name++) {
		const struct profile_function *function = profile_function(profile, name), **rank;

		if (!function->counts[profile->evidence])
			continue;
		if (!(rank = LIST_ADD(&profile->ranked)))
			return error_no_memory(error);
		*rank = function;
	}
	if (profile->ranked.count)
		qsort_r(profile->ranked.items, profile->ranked.count, sizeof(void *),
		        costliest_first, profile);
	return true;
}

void profile_free(struct profile *profile)
{
	for (uint32_t name = 0; name < profile->functions.map.count; name++) {
		for (enum activity activity = ON_CPU; activity < ACTIVITIES; activity++)
			spread_free(&profile_function(profile, name)->self_times[activity]);
	}
	dictionary_free(&profile->functions);
	map_free(&profile->addresses);
	for (size_t i = 0; i < EVIDENCE_KINDS; i++)
		map_free(&profile->trees[i].nodes);
	arena_free(&profile->arena);
	free(profile->ranked.items);
}
