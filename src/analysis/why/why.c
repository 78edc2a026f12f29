/* Hands what the engine sees to the parts of the analysis, and concludes. */
#include "analysis/why/analysis.h"

#define HANDLERS (KIND(IRQ) | KIND(VECTOR) | KIND(SOFTIRQ) | KIND(TIMER))
#define WATCHED_KINDS                                                                              \
	(TASK_STATES | HANDLERS | KIND(SYSCALL) | KIND(BLOCK) | KIND(MARKER) | KIND(WORK) |        \
	 KIND(LOCK))

/* A wake-up that has a parent only repeats a part of that wait. */
static bool is_state(const struct ftd_span *span)
{
	return FTD_SPAN_BIT(span->kind) & TASK_STATES && span->pid && !span->parent;
}

/* A block request is notable if it fails or takes long. `outcome` is for the second case. */
static void note_request(struct why *why, const struct ftd_span *request, const char *outcome)
{
	const struct watched_task *task = watched_get(why, request->pid, request->comm);
	const char *error = errno_name(why->facts->architecture, (int)-(uint64_t)request->result);

	if (error || request->start + OPEN_STALL <= why->now)
		notable_add(why, error ? BEARS_ON_ALL : BEARS_ON_BLOCKED, task,
		            "%sissued the %s of sector %ju, which %s%s", task ? "" : "the kernel ",
		            request->name, (uintmax_t)request->id, error ? "failed with " : "",
		            error ? error : outcome)
			->period.first = request->start;
}

static void note_lock_wait(struct why *why, const struct ftd_span *span)
{
	const struct watched_task *task = watched_get(why, span->pid, span->comm);
	struct wait wait = { span->start, span->end, .site.lock = span->id };

	if (task && task->lock.lock)
		wait.site.stack = task->lock.stack;
	contention_note(why, span->pid, &wait, as_open(span)->has_caller ? span->name : NULL);
}

static void begin_span(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct why *why = context;

	why->now = why->model->now;
	if (is_state(span))
		watched_begin_state(why, span, record);
	else if (span->kind == FTD_SPAN_SYSCALL)
		site_enter_call(why, span, record);
	/* A task that exits leaves its CPU for good as the next one begins to run. */
	const struct traced_task *left =
		span->kind == FTD_SPAN_RUN ? cpu_find(why->model, span->cpu)->leaving : NULL;

	if (left && UNLIKELY(left->is_dead))
		watched_exit(why, watched_find(why, left->pid));
}

static void end_span(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct why *why = context;
	bool is_whole = span->fate == FTD_SPAN_WHOLE;

	if (span->kind == FTD_SPAN_ALLOC && span->fate != FTD_SPAN_VOID &&
	    span->fate != FTD_SPAN_NO_BEGIN)
		allocation_note(why, span);
	if (why->is_concluded)
		return;
	why->now = why->model->now;
	if (is_state(span))
		watched_end_state(why, span, record);
	else if (span->kind == FTD_SPAN_SYSCALL)
		site_leave_call(why, span);
	else if (FTD_SPAN_BIT(span->kind) & HANDLERS && is_whole)
		storm_note(why, span);
	else if (span->kind == FTD_SPAN_BLOCK && is_whole)
		note_request(why, span, "was slow");
	else if (span->kind == FTD_SPAN_LOCK && is_whole)
		note_lock_wait(why, span);
}

static void note_record(void *context, const struct ftd_record *record)
{
	struct why *why = context;
	struct period *period = &why->diagnosis.period;

	if (LIKELY(record->kind == FTD_RECORD_EVENT && !record->wild)) {
		why->now = record->time;
		*period = period_union(*period, (struct period){ record->time, record->time });
		records_note(why, record);
		return;
	}
	const struct traced_cpu *cpu = cpu_find(why->model, record->cpu);

	if (cpu && cpu->blind_lanes) {
		why->cpus[cpu - why->model->cpus].gap_end = record->time;
		why->diagnosis.last_gap = MAX(why->diagnosis.last_gap, record->time);
	}
}

struct why *why_new(struct spans *spans, bool finds_leaks, struct ftd_error *error)
{
	struct model *model = &spans->model;
	struct why *why = model_alloc(model, sizeof(*why) + model->cpu_count * sizeof(*why->cpus));
	void *rules = model_alloc(model, model->capture->catalog->count * sizeof(*why->rules));
	const struct span_watcher watcher = { WATCHED_KINDS | (finds_leaks ? KIND(ALLOC) : 0),
		                              .context = why, .begin = begin_span, .end = end_span,
		                              .record = note_record };

	if (!allocated(why, error) || !allocated(rules, error))
		return NULL;
	why->spans = spans;
	why->model = model;
	why->facts = model->capture->facts;
	why->diagnosis.period = EMPTY_PERIOD;
	why->rules = rules;
	if (!reports_read(why, error) || !spans_watch(spans, &watcher, error))
		why_free(&why);
	return why;
}

void why_free(struct why **variable)
{
	struct why *why = *variable;

	if (!why)
		return;
	for (size_t i = 0; i < why->tasks.count; i++)
		watched_free(map_pointer_at(&why->tasks, i));
	map_free(&why->tasks);
	map_free(&why->calls);
	map_free(&why->stacks);
	map_free(&why->locks);
	map_free(&why->contentions);
	map_free(&why->allocation_sites);
	task_list_free(&why->diagnosis.listed);
	*variable = NULL;
}

/* The trace may have been stopped long before its tasks were listed. Only the list counts then. */
static void judge_when_listed(struct why *why)
{
	why->now = why->diagnosis.listed.now;
	for (size_t i = 0; i < why->tasks.count; i++) {
		struct watched_task *task = map_pointer_at(&why->tasks, i);
		const struct listed_task *listed =
			task_list_find(&why->diagnosis.listed, task->is.pid);

		if (!listed || !listed->since)
			task->wait.state = CONDITION_UNKNOWN;
	}
	reports_apply(why);
	watched_judge(why);
}

const struct diagnosis *why_conclude(struct why *why, uint64_t time, struct ftd_error *error)
{
	const struct model *model = why->model;

	if (!spans_check(why->spans, error))
		return NULL;
	spans_settle(why->spans, time);
	why->now = time;
	why->is_concluded = true;
	watched_settle(why);
	for (size_t i = 0; model->ended & KIND(BLOCK) && i < model->keyed.count; i++) {
		const struct open_span *span = map_pointer_at(&model->keyed, i);

		if (span->is.kind == FTD_SPAN_BLOCK)
			note_request(why, &span->is, "has not completed");
	}
	reports_apply(why);
	watched_judge(why);
	storms_conclude(why);
	contentions_conclude(why);
	if (why->diagnosis.listed.now > time && !why->spans->has_more)
		judge_when_listed(why);
	if (model->watched & KIND(ALLOC) && !spans_finish(why->spans, error))
		return NULL;
	allocations_conclude(why);
	report_panic(why);
	findings_rank(&why->diagnosis);
	return spans_check(why->spans, error) ? &why->diagnosis : NULL;
}

const struct wait *why_wait_of(const struct why *why, int32_t pid)
{
	const struct watched_task *task = watched_find(why, pid);

	return task ? &task->wait : NULL;
}
