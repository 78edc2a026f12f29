/* Which kinds a question asks for, and which of those the capture can answer. */
#include "analysis/latency.h"

static bool refuse_kind(const char *name, struct ftd_error *error)
{
	char names[SPAN_KINDS * 16], *at = names;

	for (size_t i = 0; i < SPAN_KINDS; i++) {
		if (span_kinds[i].events)
			at = stpcpy(stpcpy(at, at > names ? ", " : ""), span_kinds[i].name);
	}
	return error_set(error, FTD_ERR_USAGE,
	                 "there is no kind of latency called '%.100s'; the kinds are %s", name,
	                 names);
}

static bool is_asked_for(const struct ftd_question *question, const struct span_kind *kind)
{
	if (question->kind)
		return kind->events && equal(kind->name, question->kind);
	return latency_asks_for_all(question) ? kind->events != NULL : kind->id == FTD_SPAN_CUSTOM;
}

bool latencies_watch(struct latencies *latencies, struct spans *spans, struct renderer *renderer,
                     struct ftd_error *error)
{
	const struct ftd_question *question = latencies->question;
	bool is_custom = question->begin || question->end || question->key;

	if (is_custom && question->kind)
		return error_set(
			error, FTD_ERR_USAGE,
			"ask for the kind '%.100s', or for your own with `.begin` and `.end`, but not for both",
			question->kind);
	if (is_custom &&
	    !spans_add_custom(spans, question->begin, question->end, question->key, error))
		return false;
	if (question->open && latency_asks_for_all(question))
		return error_set(error, FTD_ERR_USAGE,
		                 "`.open` needs a kind, such as alloc or syscall");
	if (!question->open && (question->by || question->sum || question->stats))
		return error_set(
			error, FTD_ERR_USAGE,
			"`.by`, `.sum` and `.stats` are for the spans that never ended; add `.open`");
	latencies->spans = spans;
	for (const struct span_kind *kind = span_kinds; kind < span_kinds + SPAN_KINDS; kind++) {
		if (!is_asked_for(question, kind))
			continue;
		latencies->kinds[latencies->count] =
			(struct latency){ .kind = kind, .whole = latencies };
		if (!latency_watch(&latencies->kinds[latencies->count++], renderer, error))
			return false;
	}
	if (!latencies->count)
		return refuse_kind(question->kind, error);
	return true;
}

/* If none has ended, spans are really open unless some show that their ends are not recorded. */
bool kind_is_recorded(const struct span_kind *kind, const struct model *model, bool has_open)
{
	uint32_t begun = counted_kinds(kind) & model->begun;

	if (begun & model->ended)
		return true;
	return has_open && begun & ~model_endless_kinds(model) &&
	       (!kind->is_task_state || model_has_switches(model));
}

static void warn_of_events(const struct span_kind *kind, const struct model *model)
{
	struct contents *contents = capture_contents(model->capture);

	if (kind->includes & KIND(WAKEUP) & ~model->begun)
		contents_warn(
			contents,
			"no wake-up is recorded, so only waits after preemption are measured; enable sched:sched_waking");
	if (!(counted_kinds(kind) & model->ended))
		contents_warn(
			contents,
			"no record ends any of the %s, so they are open only if that event was enabled",
			kind->plural);
}

static bool refuse_unrecorded(const struct ftd_question *question, const struct span_kind *kind,
                              const struct model *model, struct ftd_error *error)
{
	const char *path = model->capture->contents.path;

	if (latency_asks_for_all(question))
		return error_set(
			error, FTD_ERR_INPUT,
			"%s has no pair of events that latency knows; enable sched:sched_switch and sched:sched_waking, or raw_syscalls, irq, workqueue, timer or block, or name your own with `.begin` and `.end`",
			path);
	if (kind->id == FTD_SPAN_CUSTOM)
		return error_set(error, FTD_ERR_INPUT, "%s has no record of %s; enable it", path,
		                 model->begun & KIND(CUSTOM) ? question->end : question->begin);
	return error_set(error, FTD_ERR_INPUT,
	                 "%s lacks the events that begin and end %s; enable %s", path, kind->plural,
	                 kind->events);
}

bool latencies_finish(struct latencies *latencies, struct ftd_error *error)
{
	const struct model *model = &latencies->spans->model;
	struct latency *kinds = latencies->kinds;
	const struct span_kind *first = kinds->kind;
	size_t kept = 0;

	for (size_t i = 0; i < latencies->count; i++) {
		if (kind_is_recorded(kinds[i].kind, model, kinds[i].fates[FTD_SPAN_OPEN]))
			kinds[kept++] = kinds[i];
		else
			latency_free(&kinds[i]);
	}
	latencies->count = kept;
	if (!kept)
		return refuse_unrecorded(latencies->question, first, model, error);
	if (!latency_asks_for_all(latencies->question))
		warn_of_events(first, model);
	if (!error_check(&latencies->open.error, error))
		return false;
	if (latencies->question->open && !count_finish(&latencies->open, error))
		return false;
	for (size_t i = 0; i < kept; i++) {
		if (!latency_sort(&kinds[i], error))
			return false;
	}
	return true;
}

void latencies_free(struct latencies *latencies)
{
	for (size_t i = 0; i < latencies->count; i++)
		latency_free(&latencies->kinds[i]);
	count_free(&latencies->open);
}
