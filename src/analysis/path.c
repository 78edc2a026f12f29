#include "analysis/path.h"

#define MAX_STEPS (1U << 17) /* in a longer sleep, only the end is followed */

/* One state of one task. Steps are numbered from 1, and 0 is none. */
struct path_step {
	struct ftd_path_part is; /* without its duration */
	uint32_t before;         /* its task's step that ended as it began */
	uint32_t waker;          /* of a sleep: the run that ended it */
};

struct last_step {
	uint64_t key;
	uint32_t number;
};

/* A period that is still to be explained, backwards from a step. */
struct path_cursor {
	uint32_t step;  /* 0 if no more is known */
	uint32_t sleep; /* the step that the period is a part of */
	uint64_t from, to;
};

/* The parts so far are followed by this one, cut to the period. */
static void give(struct task_path *path, struct ftd_path_part part, uint64_t end)
{
	end = MIN(end, path->period.last);
	if (end <= path->reached || path->has_stopped)
		return;
	part.start = path->reached;
	part.duration = end - part.start;
	path->reached = end;
	path->has_stopped = !path->visit(&part, path->context);
}

static void give_unknown(struct task_path *path, uint64_t end)
{
	struct ftd_path_part gap = { path->pid, .state = condition_name(CONDITION_UNKNOWN) };

	memcpy(gap.comm, path->comm, COMM_SIZE);
	give(path, gap, end);
}

/* For a span that is its task's latest state. During a run, an exec may change the task's pid. */
static enum condition condition_of(const struct task_path *path, const struct ftd_span *span)
{
	if (span->kind == FTD_SPAN_RUN)
		return CONDITION_RUNNING;
	const struct traced_task *task = task_find(&path->spans->model, span->pid);

	return task ? task->condition : CONDITION_UNKNOWN;
}

static void forget_steps(struct task_path *path)
{
	path->steps.count = 0;
	map_free(&path->last_steps);
}

/* Adds the span up to `end`, and returns the step's number. */
static uint32_t add_step(struct task_path *path, const struct ftd_span *span, uint64_t end,
                         uint32_t waker)
{
	const struct last_step *last =
		map_find(&path->last_steps, (uint32_t)span->pid, sizeof(*last));
	struct path_step *step = model_allocated(&path->spans->model, LIST_ADD(&path->steps));
	enum condition state = condition_of(path, span);
	struct holder holder;

	if (!step)
		return 0;
	step->is = (struct ftd_path_part){ span->pid, .state = condition_name(state),
		                           .start = span->start };
	step->before = last ? last->number : 0;
	step->waker = waker;
	memcpy(step->is.comm, span->comm, COMM_SIZE);
	if (state == CONDITION_RUNNABLE &&
	    holder_of(&path->spans->model, span, as_open(span)->queue, end, &holder) &&
	    holder.pid) {
		step->is.behind = holder.pid;
		memcpy(step->is.behind_comm, holder.comm, COMM_SIZE);
	}
	return (uint32_t)path->steps.count;
}

static void set_last_step(struct task_path *path, int32_t pid, uint32_t number)
{
	struct last_step *last = map_add(&path->last_steps, (uint32_t)pid, sizeof(*last));

	if (model_allocated(&path->spans->model, last))
		last->number = number;
}

/* The waker's run so far. An interrupt is a device's or a timer's doing, so it has none. */
static uint32_t add_waker(struct task_path *path, const struct ftd_record *record)
{
	const struct traced_task *waker =
		record ? task_find(&path->spans->model, record->pid) : NULL;

	if (!waker || !waker->cpu || !waker->state ||
	    record->data[COMMON_FLAGS_OFFSET] & (FLAG_HARD_INTERRUPT | FLAG_SOFT_INTERRUPT))
		return 0;
	return add_step(path, &waker->state->is, record->time, 0);
}

static void put_off(struct task_path *path, struct path_cursor cursor)
{
	if (cursor.from < cursor.to)
		path->spans->model.out_of_memory |= !LIST_PUSH(&path->pending, NULL, cursor);
}

/* Where a waker's past is not known, the time stays with the task that slept. */
static void explain(struct task_path *path, struct path_cursor whole)
{
	put_off(path, whole);
	while (path->pending.count) {
		struct path_cursor at = path->pending.items[--path->pending.count];

		if (!at.step) {
			give(path, path->steps.items[at.sleep - 1].is, at.to);
			continue;
		}
		const struct path_step *step = &path->steps.items[at.step - 1];
		uint64_t start = MIN(MAX(step->is.start, at.from), at.to);

		put_off(path, (struct path_cursor){ step->waker, at.step, start, at.to });
		put_off(path, (struct path_cursor){ step->before, at.sleep, at.from, start });
	}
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
		/* Its past is its parent's. */
		set_last_step(path, span->pid, add_waker(path, record));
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
	uint32_t step = add_step(path, span, span->end, waker);

	if (!is_own) {
		set_last_step(path, span->pid, step);
	} else if (step && span->start < MIN(span->end, path->period.last)) {
		path->reached = path->reached ? path->reached : span->start;
		give_unknown(path, span->start);
		explain(path, (struct path_cursor){ step, step, span->start, span->end });
	}
}

bool path_watch(struct task_path *path, struct ftd_error *error)
{
	const struct span_watcher watcher = {
		.kinds = TASK_STATES, .context = path, .begin = begin_state, .end = end_state
	};

	path->period = path->spans->filter.period;
	path->reached = path->period.first;
	return spans_watch(path->spans, &watcher, error);
}

bool path_finish(struct task_path *path, uint64_t end, struct ftd_error *error)
{
	if (!*path->comm)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s has no switch to or from task %d; check the pid, and enable sched:sched_switch and sched:sched_waking",
			path->spans->model.capture->contents.path, path->pid);
	if (path->period.last != UINT64_MAX)
		give_unknown(path, end);
	return spans_check(path->spans, error);
}

void path_free(struct task_path *path)
{
	free(path->steps.items);
	free(path->pending.items);
	map_free(&path->last_steps);
}
