#include "analysis/spans/scheduler.h"

#include "analysis/spans/life.h"
#include "analysis/spans/stacks.h"
#include "analysis/spans/tasks.h"

#define STATE_BLOCKED 2 /* TASK_UNINTERRUPTIBLE */

static bool is_waiting(const struct traced_task *task)
{
	return task->state && (task->state->is.kind == FTD_SPAN_WAKEUP ||
	                       task->state->is.kind == FTD_SPAN_PREEMPTED);
}

/* The task is no longer on its CPU, though no switch has said so. */
static void vanish(struct model *model, struct traced_task *task)
{
	stack_drop_interrupts(model, task);
	task_end_state(model, task, FTD_SPAN_NO_END, task->last_time, NULL);
	task->has_last_state = false;
	task_leave_cpu(model, task);
}

/* Notes where a wait was spent so far. */
static void leave_queue(struct traced_task *task, uint64_t now)
{
	struct queueing *queueing = &task->queueing;
	uint64_t spent = now - MIN(queueing->since, now);

	if (spent >= queueing->longest) {
		queueing->longest = spent;
		task->state->queue = queueing->cpu;
	}
	queueing->since = now;
}

static void join_queue(struct model *model, struct traced_task *task, uint64_t number,
                       bool is_certain)
{
	struct queueing *queueing = &task->queueing;
	const struct traced_cpu *cpu = cpu_find(model, number);

	if (queueing->is_certain)
		leave_queue(task, model->now);
	queueing->is_untraced |=
		!cpu || !cpu->has_records || (model_lacks_switches(model) && !task->has_records);
	queueing->cpu = task->state->is.cpu = (uint32_t)number;
	queueing->is_certain = is_certain;
	if (!queueing->longest)
		task->state->queue = queueing->cpu;
}

static void end_wait(const struct cue *cue, struct traced_task *task)
{
	if (!task->queueing.is_certain)
		task->queueing.cpu = cue->cpu->number;
	leave_queue(task, cue->model->now);
	task->state->is.cpu = cue->cpu->number;
	memcpy(task->state->is.comm, task->comm, COMM_SIZE);
	task_end_state(cue->model, task, FTD_SPAN_WHOLE, cue->model->now, cue->record);
}

/* Puts the task on the record's CPU, which has none. */
static void arrive(const struct cue *cue, struct traced_task *task, bool by_switch)
{
	struct model *model = cue->model;
	struct traced_cpu *left = cpu_find(model, task->last_cpu);

	if (left && left->leaving == task)
		left->leaving = NULL;
	if (task->cpu)
		vanish(model, task);
	/* A task that has exited does not come back, so this is another one. */
	if (task->is_dead) {
		task_clear(model, task, FTD_SPAN_EXITED, task->last_time);
		task->is_dead = false;
		task->serial = ++model->serials;
	}
	if (task->queueing.is_untraced)
		task_clear(model, task, FTD_SPAN_VOID, task->last_time);
	task_settle(model, task);
	if (by_switch && is_waiting(task))
		end_wait(cue, task);
	task_end_state(model, task, FTD_SPAN_NO_END, 0, NULL);
	task->off_cpu += model->now - MIN(task->last_time, model->now);
	task->last_time = model->now;
	task->last_cpu = cue->cpu->number;
	task->cpu = cue->cpu;
	cue->cpu->task = task;
	if (!task_begin_state(model, task, FTD_SPAN_RUN))
		return;
	task->state->began_unseen = !by_switch;
	if (by_switch)
		span_begin(model, task->state, cue->record);
}

static struct traced_task *adopt(const struct cue *cue, int32_t pid)
{
	cpu_finish_switch(cue->model, cue->cpu);
	struct traced_task *task = task_get(cue, pid);

	cue->model->missed_switches += cue->cpu->task && cue->cpu->has_switched;
	if (cue->cpu->task)
		vanish(cue->model, cue->cpu->task);
	if (!task)
		return NULL;
	if (equal(task->comm, UNKNOWN_COMM) || !model_has_switches(cue->model))
		memcpy(task->comm, cue->record->comm, COMM_SIZE);
	arrive(cue, task, false);
	return task;
}

struct traced_task *task_of_record(const struct cue *cue)
{
	struct traced_task *leaving = cue->cpu->leaving;

	/* A switch is made with interrupts off. A call's record may not say so. */
	if (leaving && leaving->pid == cue->record->pid && cue->rule->action != ACT_SWITCH &&
	    (cue_has_flag(cue, FLAG_IRQS_OFF) || cue->rule->kind == FTD_SPAN_CALL))
		return leaving;
	int32_t pid = cue->record->pid == cue->cpu->idle_alias ? 0 : cue->record->pid;

	/* A switch's own fields are the better witness: HongMeng records it in the next task. */
	if (cue->rule->action == ACT_SWITCH)
		return cue->cpu->task ? cue->cpu->task
		                      : adopt(cue, (int32_t)cue_integer(cue, SWITCH_PREV_PID));
	return cue->cpu->task && cue->cpu->task->pid == pid ? cue->cpu->task : adopt(cue, pid);
}

static void begin_wait(const struct cue *cue, struct traced_task *task, enum ftd_span_kind kind,
                       uint64_t cpu, bool is_certain)
{
	if (!task_begin_state(cue->model, task, kind))
		return;
	task->queueing = (struct queueing){ .since = cue->model->now };
	join_queue(cue->model, task, cpu, is_certain);
	if (kind == FTD_SPAN_WAKEUP)
		task->state->is.waker = cue->record->pid;
	span_begin(cue->model, task->state, cue->record);
}

static void switch_away(const struct cue *cue, struct traced_task *task)
{
	struct model *model = cue->model;
	const struct state_bits *bits = &cue->rule->state_bits;
	uint64_t state = cue_integer(cue, SWITCH_STATE);

	if (task->state)
		memcpy(task->state->is.comm, task->comm, COMM_SIZE);
	stack_drop_interrupts(model, task);
	task_end_state(model, task, FTD_SPAN_WHOLE, model->now, cue->record);
	task_leave_cpu(model, task);
	cue->cpu->leaving = task;
	if (!task->pid)
		return;
	if (state & bits->dead) {
		/* Its calls go on until it has left. */
		for (enum stack stack = 0; stack < STACK_COUNT; stack++) {
			if (stack != STACK_CALLS)
				stack_clear(model, task, stack, FTD_SPAN_EXITED, model->now);
		}
		task->is_dead = true;
	} else if (!(state & bits->not_runnable)) {
		begin_wait(cue, task, FTD_SPAN_PREEMPTED, cue->cpu->number, true);
	} else if (task_begin_state(model, task,
	                            state & STATE_BLOCKED && !(state & bits->no_load)
	                                    ? FTD_SPAN_BLOCKED
	                                    : FTD_SPAN_SLEEP)) {
		span_begin(model, task->state, cue->record);
	}
}

static void describe(const struct cue *cue, struct traced_task *task, unsigned comm,
                     unsigned priority)
{
	if (cue->rule->fields[comm])
		record_copy_comm(cue->record, cue->rule->fields[comm], task->comm);
	if (cue->rule->fields[priority])
		task->priority = (int32_t)cue_integer(cue, priority);
}

void act_switch(const struct cue *cue)
{
	struct traced_cpu *cpu = cue->cpu;
	int32_t before = (int32_t)cue_integer(cue, SWITCH_PREV_PID);
	int32_t after = (int32_t)cue_integer(cue, SWITCH_PID);

	/* Switches are missing, as under a filter, and any task could have run between them. */
	if (cpu->has_switched && cpu->switched_to != before)
		cue->model->era++;
	cue->model->switches++;
	cpu->switched_to = after;
	cpu_finish_switch(cue->model, cpu);
	struct traced_task *task =
		cpu->task && cpu->task->pid == before ? cpu->task : adopt(cue, before);

	cpu->has_switched = true;
	if (!task)
		return;
	task->last_time = cue->model->now;
	describe(cue, task, SWITCH_PREV_COMM, SWITCH_PREV_PRIO);
	switch_away(cue, task);
	task = task_get(cue, after);
	if (!task)
		return;
	describe(cue, task, SWITCH_COMM, SWITCH_PRIO);
	if (!after && cue->record->pid != before && equal(cue->record->comm, task->comm))
		cpu->idle_alias = cue->record->pid;
	arrive(cue, task, true);
}

/* The pid is another task's from now on. */
static void forget_pid(const struct cue *cue, int32_t pid)
{
	struct traced_task *task = task_find(cue->model, pid);

	if (task && task != cue->task)
		task_remove(cue->model, task, FTD_SPAN_EXITED, task->last_time);
}

/* The task has been runnable since it was preempted, so this is a part of that wait. */
static void begin_late_wakeup(const struct cue *cue, struct traced_task *task)
{
	struct open_span *span =
		task->late_wakeup ? NULL : span_new(cue->model, FTD_SPAN_WAKEUP, task);

	if (!span)
		return;
	span->is.id = task->serial;
	span->is.waker = cue->record->pid;
	span->is.parent = &task->state->is;
	task->late_wakeup = span;
	span_begin(cue->model, span, cue->record);
}

/*
 * sched_waking comes when a wake-up starts, and sched_wakeup when the task has joined a queue. The
 * first of them to find the task off its CPU begins the wait.
 */
void act_wake(const struct cue *cue)
{
	struct model *model = cue->model;
	enum action action = cue->rule->action;
	int32_t pid = (int32_t)cue_integer(cue, WAKE_PID);
	bool has_cpu = cue->rule->fields[WAKE_CPU];

	if (!pid || (cue->rule->fields[WAKE_SUCCESS] && !cue_integer(cue, WAKE_SUCCESS)))
		return;
	struct traced_task *task = task_find(model, pid);

	/* With cross-CPU skew, a new task may be seen to run before it is woken. */
	if (task && !task->cpu && (action == ACT_FIRST_WAKEUP || task->is_dead))
		forget_pid(cue, pid);
	if (!(task = task_get(cue, pid)) || task->cpu)
		return;
	uint64_t cpu = has_cpu ? cue_integer(cue, WAKE_CPU) : cue->cpu->number;

	if (action == ACT_WAKEUP && is_waiting(task) && task->queueing.awaits_wakeup) {
		task->queueing.awaits_wakeup = false;
		join_queue(model, task, cpu, has_cpu);
		return;
	}
	task_settle(model, task);
	if (task->state && task->state->is.kind == FTD_SPAN_PREEMPTED) {
		begin_late_wakeup(cue, task);
		return;
	}
	if (task->queueing.is_untraced)
		task_clear(model, task, FTD_SPAN_VOID, task->last_time);
	if (is_waiting(task))
		task_end_state(model, task, FTD_SPAN_NO_END, 0, NULL);
	task_end_state(model, task, FTD_SPAN_WHOLE, model->now, cue->record);
	describe(cue, task, WAKE_COMM, WAKE_PRIO);
	memcpy(task->waker_comm, cue->task->pid ? cue->task->comm : cue->record->comm, COMM_SIZE);
	task->woken_by_interrupt = cue_has_flag(cue, FLAG_HARD_INTERRUPT | FLAG_SOFT_INTERRUPT);
	task->era = model->era;
	begin_wait(cue, task, FTD_SPAN_WAKEUP, cpu, has_cpu && action != ACT_WAKING);
	task->queueing.awaits_wakeup = action == ACT_WAKING;
}

void act_migrate(const struct cue *cue)
{
	struct traced_task *task = task_find(cue->model, (int32_t)cue_integer(cue, WAKE_PID));

	if (task && is_waiting(task))
		join_queue(cue->model, task, cue_integer(cue, WAKE_CPU), true);
}

void act_fork(const struct cue *cue)
{
	forget_pid(cue, (int32_t)cue_integer(cue, WAKE_PID));
}
