/* Hands what the engine sees to the parts of the analysis, and concludes. */
#include "analysis/spans/filter.h"
#include "analysis/spans/locks.h"
#include "analysis/spans/tasks.h"
#include "analysis/why/analysis.h"
#include "kernel/syscalls.h"

#define HANDLERS (KIND(IRQ) | KIND(VECTOR) | KIND(SOFTIRQ) | KIND(TIMER))

/* A wake-up that has a parent only repeats a part of that wait. */
static bool is_state(const struct ftd_span *span)
{
	return FTD_SPAN_BIT(span->kind) & TASK_STATES && span->pid && !span->parent;
}

static void note_request(struct why *why, const struct ftd_span *request, bool is_open)
{
	const struct watched_task *task = watched_get(why, request->pid, request->comm);
	const char *error = request->result ? errno_name(why->facts->architecture,
	                                                 (int)-(uint64_t)request->result)
	                                    : NULL;

	if (!error && request->start + OPEN_STALL > why->now)
		return;
	struct notable *notable = notable_add(why, error ? BEARS_ON_ALL : BEARS_ON_BLOCKED, task,
	                                      "%s %s of sector %ju, which %s%s",
	                                      task ? "issued the" : "the kernel issued the",
	                                      request->name, (uintmax_t)request->id,
	                                      error     ? "failed with "
	                                      : is_open ? "has not completed"
	                                                : "was slow",
	                                      error ? error : "");

	notable->period.first = request->start;
}

static void note_lock_wait(struct why *why, const struct ftd_span *span)
{
	const struct watched_task *task = watched_get(why, span->pid, span->comm);
	struct wait_site site = { .lock = span->id,
		                  .stack = task && detail_of(task)->lock.lock
		                                   ? detail_of(task)->lock.stack
		                                   : NULL };

	contention_note(why, span->pid, &site, lock_has_caller(span) ? span->name : NULL,
	                (struct period){ span->start, span->end });
}

static void begin_span(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct why *why = context;

	why->now = why->model->now;
	if (is_state(span))
		watched_begin_state(why, span, record);
	else if (span->kind == FTD_SPAN_SYSCALL)
		site_enter_call(why, span, record);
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
		note_request(why, span, false);
	else if (span->kind == FTD_SPAN_LOCK && is_whole)
		note_lock_wait(why, span);
}

static void note_record(void *context, const struct ftd_record *record)
{
	struct why *why = context;
	struct period *period = &why->diagnosis.period;

	if (UNLIKELY(record->kind != FTD_RECORD_EVENT || record->wild)) {
		const struct traced_cpu *cpu = cpu_find(why->model, record->cpu);

		if (cpu && cpu->blind_lanes) {
			why->cpus[cpu - why->model->cpus].gap_end = record->time;
			why->diagnosis.last_gap = MAX(why->diagnosis.last_gap, record->time);
		}
		return;
	}
	why->now = record->time;
	*period = period_union(*period, (struct period){ record->time, record->time });
	records_note(why, record);
}

struct why *why_new(struct spans *spans, bool finds_leaks, struct ftd_error *error)
{
	struct why *why = calloc(1, sizeof(*why));

	if (!why) {
		error_no_memory(error);
		return NULL;
	}
	const struct span_watcher watcher = { .kinds = TASK_STATES | HANDLERS | KIND(SYSCALL) |
		                                       KIND(BLOCK) | KIND(MARKER) | KIND(WORK) |
		                                       KIND(LOCK) | (finds_leaks ? KIND(ALLOC) : 0),
		                              .context = why,
		                              .begin = begin_span,
		                              .end = end_span,
		                              .record = note_record };

	why->spans = spans;
	why->model = spans_model(spans);
	why->facts = why->model->capture->facts;
	why->idle.detail = &why->idle_detail;
	why->finds_leaks = finds_leaks;
	why->has_selection = spans_filter(spans)->selection;
	why->diagnosis.period = EMPTY_PERIOD;
	why->diagnosis.listed = &why->listed;
	why->cpus = calloc(why->model->cpu_count + 1, sizeof(*why->cpus));
	if (!why->cpus || !records_init(why))
		error_no_memory(error);
	else if (reports_read(why, error) && spans_watch(spans, &watcher, error))
		return why;
	why_free(&why);
	return NULL;
}

void why_free(struct why **variable)
{
	struct why *why = *variable;

	if (!why)
		return;
	watched_free_all(why);
	map_free(&why->calls);
	map_free(&why->stacks);
	map_free(&why->locks);
	map_free(&why->contentions);
	map_free(&why->allocation_sites);
	task_list_free(&why->listed);
	text_free(&why->log.frames);
	arena_free(&why->arena);
	free(why->log.reports.items);
	free(why->findings.items);
	free(why->rules);
	free(why->cpus);
	free(why);
	*variable = NULL;
}

/* A task that has run since before the trace began has had no hook called for it. */
static void note_running_tasks(struct why *why)
{
	for (size_t i = 0; i < why->model->cpu_count && model_has_switches(why->model); i++) {
		const struct traced_task *task = why->model->cpus[i].task;

		if (task && task->pid && task->state && task->state->began_unseen)
			watched_begin_state(why, &task->state->is, NULL);
	}
}

static void note_open_requests(struct why *why)
{
	for (size_t i = 0; why->model->ended & KIND(BLOCK) && i < why->model->keyed.count; i++) {
		const struct open_span *span = map_pointer_at(&why->model->keyed, i);

		if (span->is.kind == FTD_SPAN_BLOCK)
			note_request(why, &span->is, true);
	}
}

static void judge_open_waits(struct why *why)
{
	reports_apply(why);
	for (size_t i = 0; i < why->tasks.count; i++) {
		struct watched_task *task = map_pointer_at(&why->tasks, i);
		struct wait wait;

		chain_judge_throttling(why, task);
		report_judge_oom_kill(why, task);
		if (task->wait.since + LONG_WAIT <= why->now &&
		    task->wait.state != CONDITION_RUNNING &&
		    watched_wait_during(why, task, (struct period){ task->wait.since, why->now },
		                        &wait))
			chain_judge(why, task, &wait);
	}
}

const struct diagnosis *why_conclude(struct why *why, uint64_t time, struct ftd_error *error)
{
	spans_settle(why->spans, time);
	why->now = time;
	why->is_concluded = true;
	note_running_tasks(why);
	for (size_t i = 0; i < why->tasks.count; i++)
		watched_settle(why, map_pointer_at(&why->tasks, i));
	note_open_requests(why);
	judge_open_waits(why);
	storms_conclude(why);
	contentions_conclude(why);
	/* The trace may have been stopped long before its tasks were listed. */
	if (why->listed.now > time && !spans_has_more(why->spans)) {
		why->now = why->listed.now;
		reports_forget_unlisted(why);
		judge_open_waits(why);
	}
	if (why->finds_leaks && !spans_finish(why->spans, error))
		return NULL;
	allocations_conclude(why);
	reports_conclude(why);
	findings_rank(why);
	if (why->out_of_memory) {
		error_no_memory(error);
		return NULL;
	}
	return &why->diagnosis;
}

const struct wait *why_wait_of(const struct why *why, int32_t pid)
{
	const struct watched_task *task = watched_find(why, pid);

	return task ? &task->wait : NULL;
}
