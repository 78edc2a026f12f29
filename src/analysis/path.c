#include "analysis/path.h"

#define MAX_STEPS (1U << 17) /* in a longer sleep, only the end is followed */

/* One state of one task. Steps are numbered from 1, and 0 is none. */
struct path_step {
	struct ftd_path_part is;
	uint32_t before; /* its task's step that ended as it began */
	uint32_t waker;  /* of a sleep: the run that ended it */
};

struct last_step {
	uint64_t key;
	uint32_t number;
};

/* A period that is still to be explained, backwards from a step. */
struct path_cursor {
	uint32_t step;
	uint32_t sleep; /* that the period is a part of */
	uint64_t from, to;
};

static void give(struct task_path *path, struct ftd_path_part part)
{
	uint64_t end = MIN(part.start + part.duration, path->period.last);

	if (!path->reached)
		path->reached = path->period.first ? path->period.first : part.start;
	part.start = MAX(part.start, path->reached);
	if (end <= part.start || path->has_stopped)
		return;
	if (part.start > path->reached) {
		struct ftd_path_part gap = { .pid = path->pid,
			                     .state = condition_name(CONDITION_UNKNOWN),
			                     .start = path->reached,
			                     .duration = part.start - path->reached };

		memcpy(gap.comm, path->comm, COMM_SIZE);
		give(path, gap);
	}
	part.duration = end - part.start;
	path->reached = end;
	path->has_stopped = path->has_stopped || !path->visit(&part, path->context);
}

/* For a span that is its task's latest state. */
static enum condition condition_of(const struct task_path *path, const struct ftd_span *span)
{
	const struct traced_task *task = task_find(spans_model(path->spans), span->pid);

	return task ? last_condition_of(task) : CONDITION_UNKNOWN;
}

static struct ftd_path_part part_of(const struct task_path *path, const struct ftd_span *span,
                                    uint64_t end)
{
	enum condition state = condition_of(path, span);
	struct ftd_path_part part = { .pid = span->pid,
		                      .state = condition_name(state),
		                      .start = span->start,
		                      .duration = end - MIN(span->start, end) };
	struct holder holder;

	memcpy(part.comm, span->comm, COMM_SIZE);
	if (state == CONDITION_RUNNABLE &&
	    holder_of(spans_model(path->spans), span, ((const struct open_span *)span)->queue, end,
	              &holder) &&
	    holder.pid) {
		part.behind = holder.pid;
		memcpy(part.behind_comm, holder.comm, COMM_SIZE);
	}
	return part;
}

/* ---- Following wakers ---- */

static void forget_steps(struct task_path *path)
{
	path->steps.count = 0;
	map_free(&path->last_steps);
}

/* Returns its number. */
static uint32_t add_step(struct task_path *path, struct ftd_path_part part, uint32_t waker)
{
	const struct last_step *last =
		map_find(&path->last_steps, (uint32_t)part.pid, sizeof(*last));
	struct path_step *step = LIST_ADD(&path->steps);

	path->out_of_memory |= !step;
	if (!step)
		return 0;
	*step = (struct path_step){ part, last ? last->number : 0, waker };
	return (uint32_t)path->steps.count;
}

static void set_last_step(struct task_path *path, int32_t pid, uint32_t number)
{
	struct last_step *last = map_add(&path->last_steps, (uint32_t)pid, sizeof(*last));

	path->out_of_memory |= !last;
	if (last)
		last->number = number;
}

/* The waker's run so far. An interrupt is a device's or a timer's doing, so it has none. */
static uint32_t add_waker(struct task_path *path, const struct ftd_record *record)
{
	const struct traced_task *waker =
		record ? task_find(spans_model(path->spans), record->pid) : NULL;

	if (!waker || !waker->cpu || !waker->state ||
	    record->data[COMMON_FLAGS_OFFSET] & (FLAG_HARD_INTERRUPT | FLAG_SOFT_INTERRUPT))
		return 0;
	return add_step(path, part_of(path, &waker->state->is, record->time), 0);
}

static void put_off(struct task_path *path, struct path_cursor cursor)
{
	struct path_cursor *added = LIST_ADD(&path->pending);

	path->out_of_memory |= !added;
	if (added)
		*added = cursor;
}

static void add_part(struct task_path *path, uint32_t step, uint64_t from, uint64_t to)
{
	struct ftd_path_part *part = LIST_ADD(&path->parts);

	path->out_of_memory |= !part;
	if (!part)
		return;
	*part = path->steps.items[step - 1].is;
	part->start = from;
	part->duration = to - from;
}

/* Where a waker's past is not known, the time stays with the task that slept. */
static void explain(struct task_path *path, uint32_t sleep)
{
	const struct ftd_path_part *whole = &path->steps.items[sleep - 1].is;

	put_off(path,
	        (struct path_cursor){ sleep, sleep, whole->start, whole->start + whole->duration });
	while (path->pending.count) {
		struct path_cursor at = path->pending.items[--path->pending.count];

		if (at.to <= at.from)
			continue;
		if (!at.step) {
			add_part(path, at.sleep, at.from, at.to);
			continue;
		}
		const struct path_step *step = &path->steps.items[at.step - 1];
		uint64_t start = MIN(MAX(step->is.start, at.from), at.to);

		put_off(path, (struct path_cursor){ step->before, at.sleep, at.from, start });
		if (step->waker)
			put_off(path, (struct path_cursor){ step->waker, at.step, start, at.to });
		else
			add_part(path, at.step, start, at.to);
	}
	while (path->parts.count)
		give(path, path->parts.items[--path->parts.count]);
}

/* ---- Hooks ---- */

static void begin_state(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct task_path *path = context;

	if (span->parent)
		return;
	if (span->pid == path->pid) {
		path->is_asleep =
			is_asleep(condition_of(path, span)) && span->start < path->period.last;
		forget_steps(path);
	} else if (path->is_asleep && record && equal(record->event->name, "sched_wakeup_new")) {
		set_last_step(path, span->pid,
		              add_waker(path, record)); /* its past is its parent's */
	}
}

static void end_state(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct task_path *path = context;
	bool is_own = span->pid == path->pid;
	bool is_known = span->fate == FTD_SPAN_WHOLE || span->fate == FTD_SPAN_OPEN ||
	                span->fate == FTD_SPAN_NO_BEGIN;

	if (span->parent || !span->pid || (!is_own && !path->is_asleep))
		return;
	if (is_own)
		memcpy(path->comm, span->comm, COMM_SIZE);
	if (!is_known || span->end <= path->period.first) {
		map_remove(&path->last_steps, (uint32_t)span->pid, sizeof(struct last_step));
		return;
	}
	if (path->steps.count >= MAX_STEPS)
		forget_steps(path);
	uint32_t waker = is_asleep(condition_of(path, span)) ? add_waker(path, record) : 0;
	uint32_t step = add_step(path, part_of(path, span, span->end), waker);

	if (is_own && step)
		explain(path, step);
	else
		set_last_step(path, span->pid, step);
}

bool path_watch(struct task_path *path, struct ftd_error *error)
{
	const struct span_watcher watcher = {
		.kinds = TASK_STATES, .context = path, .begin = begin_state, .end = end_state
	};

	return spans_watch(path->spans, &watcher, error);
}

bool path_finish(struct task_path *path, uint64_t end, struct ftd_error *error)
{
	if (path->out_of_memory)
		return error_no_memory(error);
	if (!*path->comm)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s has no switch to or from task %d; check the pid, and enable sched:sched_switch and sched:sched_waking",
			spans_model(path->spans)->capture->contents.path, path->pid);
	uint64_t from = MAX(path->reached, path->period.first);
	struct ftd_path_part rest = { .pid = path->pid,
		                      .state = condition_name(CONDITION_UNKNOWN),
		                      .start = from,
		                      .duration = end - MIN(from, end) };

	memcpy(rest.comm, path->comm, COMM_SIZE);
	if (path->period.last != UINT64_MAX)
		give(path, rest);
	return true;
}

void path_free(struct task_path *path)
{
	free(path->steps.items);
	free(path->pending.items);
	free(path->parts.items);
	map_free(&path->last_steps);
}
