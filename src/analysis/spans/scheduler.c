/* How records move the model's tasks between running, waiting and sleeping. */
#include "analysis/spans/engine.h"

#define STATE_BLOCKED 0x02 /* TASK_UNINTERRUPTIBLE */
#define STATE_STOPPED 0x0c /* by a signal, or by a tracer */
#define STATE_IDLE 0x80    /* TASK_REPORT_IDLE */
/* A task that sleeps this long after a waking that found it running sleeps for something else. */
#define EARLY_WAKING_LIMIT 1000000

static bool is_waiting(const struct traced_task *task)
{
	return task->state && task->condition == CONDITION_RUNNABLE;
}

/* Returns its span, of which the caller tells the watchers. NULL if memory runs out. */
static struct open_span *begin_state(struct model *model, struct traced_task *task,
                                     enum ftd_span_kind kind)
{
	static const enum condition conditions[] = {
		[FTD_SPAN_RUN] = CONDITION_RUNNING,        [FTD_SPAN_WAKEUP] = CONDITION_RUNNABLE,
		[FTD_SPAN_PREEMPTED] = CONDITION_RUNNABLE, [FTD_SPAN_BLOCKED] = CONDITION_BLOCKED,
		[FTD_SPAN_SLEEP] = CONDITION_SLEEPING,
	};

	task->condition = conditions[kind];
	task->condition_since = model->now;
	task->state = span_new(model, kind, task);
	return task->state;
}

/* The task is no longer on its CPU, though no switch has said so. */
static void vanish(struct model *model, struct traced_task *task)
{
	stack_drop_interrupts(model, task);
	task_end_state(model, task, FTD_SPAN_NO_END, task->last_time, NULL);
	task->condition = CONDITION_UNKNOWN;
	task_leave_cpu(model, task);
}

/* Notes where a wait was spent so far. */
static void leave_queue(struct traced_task *task, uint64_t now)
{
	struct open_span *wait = task->state;
	uint64_t spent = now - MIN(wait->queued_since, now);

	if (spent >= wait->longest_queued) {
		wait->longest_queued = spent;
		wait->queue = task->queue;
	}
	wait->queued_since = now;
}

static void join_queue(struct model *model, struct traced_task *task, uint64_t number,
                       bool is_certain)
{
	const struct traced_cpu *cpu = cpu_find(model, number);
	struct open_span *wait = task->state;

	if (wait->knows_queue)
		leave_queue(task, model->now);
	task->is_untraced |=
		!cpu || !cpu->has_records || (model_lacks_switches(model) && !task->has_records);
	task->queue = wait->is.cpu = (uint32_t)number;
	wait->knows_queue = is_certain;
	if (!wait->longest_queued)
		wait->queue = task->queue;
}

static void end_wait(const struct hit *hit, struct traced_task *task)
{
	if (!task->state->knows_queue)
		task->queue = hit->cpu->number;
	leave_queue(task, hit->model->now);
	task->state->is.cpu = hit->cpu->number;
	memcpy(task->state->is.comm, task->comm, COMM_SIZE);
	task_end_state(hit->model, task, FTD_SPAN_WHOLE, hit->model->now, hit->record);
}

/* The task went from a sleep to its CPU, so the waking came too early or was not recorded. */
static void count_unseen_wakeup(const struct hit *hit, const struct traced_task *task)
{
	struct open_span *span = span_new(hit->model, FTD_SPAN_WAKEUP, task);

	if (!span)
		return;
	span->is.cpu = hit->cpu->number;
	span_release(hit->model, span_measure(span, FTD_SPAN_NO_BEGIN, hit->model->now),
	             hit->record);
}

/* Puts the task on the record's CPU, which has none. */
static void arrive(const struct hit *hit, struct traced_task *task, bool by_switch)
{
	struct model *model = hit->model;
	struct traced_cpu *left = cpu_find(model, task->last_cpu);

	if (!task_expand(model, task))
		return;
	if (left && left->leaving == task)
		left->leaving = NULL;
	if (task->cpu)
		vanish(model, task);
	/* A task that has exited does not come back, so this is another one. */
	if (task->is_dead) {
		task_clear(model, task, FTD_SPAN_EXITED, task->last_time);
		task->is_dead = task->is_exiting = false;
		task->serial = ++model->serials;
	}
	if (task->is_untraced)
		task_clear(model, task, FTD_SPAN_VOID, task->last_time);
	task_settle(model, task);
	if (by_switch && is_waiting(task))
		end_wait(hit, task);
	else if (by_switch && task->state && model->ended & SLEEPS)
		count_unseen_wakeup(hit, task);
	task->early_waking = 0;
	task_end_state(model, task, FTD_SPAN_NO_END, 0, NULL);
	task->open->off_cpu += model->now - MIN(task->last_time, model->now);
	task->last_time = model->now;
	task->last_cpu = hit->cpu->number;
	task->cpu = hit->cpu;
	hit->cpu->task = task;
	if (!begin_state(model, task, FTD_SPAN_RUN))
		return;
	task->state->began_unseen = !by_switch;
	if (by_switch)
		span_begin(hit, task->state);
}

static struct traced_task *adopt(const struct hit *hit, int32_t pid)
{
	cpu_finish_switch(hit->model, hit->cpu);
	struct traced_task *task = task_get(hit, pid);

	hit->model->missed_switches += hit->cpu->task && hit->cpu->has_switched;
	if (hit->cpu->task)
		vanish(hit->model, hit->cpu->task);
	if (!task)
		return NULL;
	if (equal(task->comm, UNKNOWN_COMM) || !model_has_switches(hit->model))
		memcpy(task->comm, hit->record->comm, COMM_SIZE);
	arrive(hit, task, false);
	return hit->cpu->task;
}

/*
 * A switch belongs to the task that leaves. Some kernels record it in the one that comes next, and
 * where that is the idle task, this shows the pid that its records have.
 */
static int32_t pid_of_record(const struct hit *hit)
{
	const struct ftd_record *record = hit->record;
	char next_comm[COMM_SIZE];

	if (hit->rule->act != act_switch)
		return record->pid == hit->cpu->idle_pid ? 0 : record->pid;
	int32_t pid = (int32_t)hit_integer(hit, FIELD_PREV_PID);

	record_copy_comm(record, hit->rule->fields[FIELD_COMM], next_comm);
	if (pid != record->pid && !hit_integer(hit, FIELD_PID) && equal(record->comm, next_comm)) {
		hit->cpu->idle_pid = record->pid;
		hit->model->has_foreign_priorities = true;
	}
	return pid;
}

struct traced_task *task_of_record(const struct hit *hit)
{
	int32_t pid = pid_of_record(hit);
	struct traced_task *leaving = hit->cpu->leaving;

	/* A switch is made with interrupts off. A call's record may not say so. */
	if (leaving && leaving->pid == pid && hit->rule->act != act_switch &&
	    (hit_has_flag(hit, FLAG_IRQS_OFF) || hit->rule->kind == FTD_SPAN_CALL))
		return leaving;
	exec_follow_pid(hit, pid);
	if (hit->rule->act == act_switch && hit->cpu->task)
		return hit->cpu->task;
	return hit->cpu->task && hit->cpu->task->pid == pid ? hit->cpu->task : adopt(hit, pid);
}

static void begin_wait(const struct hit *hit, struct traced_task *task, enum ftd_span_kind kind,
                       uint64_t cpu, bool is_certain)
{
	if (!begin_state(hit->model, task, kind))
		return;
	task->state->queued_since = hit->model->now;
	task->state->longest_queued = 0;
	join_queue(hit->model, task, cpu, is_certain);
	if (kind == FTD_SPAN_WAKEUP)
		task->state->is.waker = hit->record->pid;
	span_begin(hit, task->state);
}

/* prev_state, as kernels before 4.14 and since 4.20 write it. */
static uint64_t state_of(const struct hit *hit, const struct traced_task *task)
{
	uint64_t state = hit_integer(hit, FIELD_STATUS);

	if (LIKELY(hit->rule->encoding == STATES_AS_BITS))
		return state;
	if (hit->rule->encoding == STATES_AS_INDEX)
		return state > LAST_STATE_INDEX ? STATE_PREEMPTED : 1U << state >> 1;
	/* Shifted, I and R+ have one value. Few tasks but workers and RCU's ever sleep in I. */
	if (state == STATE_PREEMPTED)
		return matches_any("kworker/* rcu*", task->comm) ? STATE_IDLE : state;
	return state >> 1;
}

static void begin_sleep(const struct hit *hit, struct traced_task *task, uint64_t state)
{
	bool is_blocked = state & STATE_BLOCKED && !(state & hit->rule->no_load);
	struct open_span *span =
		begin_state(hit->model, task, is_blocked ? FTD_SPAN_BLOCKED : FTD_SPAN_SLEEP);

	if (!span)
		return;
	if (!is_blocked && state & STATE_STOPPED)
		task->condition = CONDITION_STOPPED;
	span_begin(hit, span);
}

static void switch_away(const struct hit *hit, struct traced_task *task)
{
	struct model *model = hit->model;
	uint64_t state = state_of(hit, task);
	bool is_runnable = !(state & hit->rule->not_runnable);

	if (task->state)
		memcpy(task->state->is.comm, task->comm, COMM_SIZE);
	stack_drop_interrupts(model, task);
	task_end_state(model, task, FTD_SPAN_WHOLE, model->now, hit->record);
	task_leave_cpu(model, task);
	hit->cpu->leaving = task;
	if (!task->pid)
		return;
	if (model->now - task->early_waking > EARLY_WAKING_LIMIT || is_runnable)
		task->early_waking = 0;
	if (state & hit->rule->dead) {
		/* Its calls go on until it has left. */
		for (enum stack stack = 0; stack < STACK_COUNT; stack++) {
			if (stack != STACK_CALLS)
				stack_clear(model, task, stack, FTD_SPAN_EXITED, model->now);
		}
		task->is_dead = task->is_exiting = true;
	} else if (is_runnable) {
		begin_wait(hit, task, FTD_SPAN_PREEMPTED, hit->cpu->number, true);
	} else if (model->watched & (WAITS | SLEEPS)) {
		begin_sleep(hit, task, state);
	}
}

static void describe(const struct hit *hit, struct traced_task *task, enum field_role comm,
                     enum field_role priority)
{
	if (hit->rule->fields[comm])
		record_copy_comm(hit->record, hit->rule->fields[comm], task->comm);
	if (hit->rule->fields[priority])
		task->priority = (int32_t)hit_integer(hit, priority);
}

void act_switch(const struct hit *hit)
{
	struct traced_cpu *cpu = hit->cpu;
	int32_t before = (int32_t)hit_integer(hit, FIELD_PREV_PID);
	int32_t after = (int32_t)hit_integer(hit, FIELD_PID);

	/* Switches are missing, as under a filter, and any task could have run between them. */
	if (cpu->has_switched && cpu->switched_to != before)
		hit->model->generation++;
	hit->model->switches++;
	cpu->switched_to = after;
	cpu_finish_switch(hit->model, cpu);
	struct traced_task *task =
		cpu->task && cpu->task->pid == before ? cpu->task : adopt(hit, before);

	cpu->has_switched = true;
	if (!task)
		return;
	task->last_time = hit->model->now;
	describe(hit, task, FIELD_PREV_COMM, FIELD_PREV_PRIO);
	switch_away(hit, task);
	task = task_get(hit, after);
	if (!task)
		return;
	describe(hit, task, FIELD_COMM, FIELD_PRIO);
	arrive(hit, task, true);
}

/* The pid is another task's from now on. */
static void forget_pid(const struct hit *hit, int32_t pid)
{
	struct traced_task *task = task_find(hit->model, pid);

	if (task && task != hit->task)
		task_remove(hit->model, task, FTD_SPAN_EXITED, task->last_time);
}

/* The task has been runnable since it was preempted, so this is a part of that wait. */
static void begin_late_wakeup(const struct hit *hit, struct traced_task *task)
{
	if (task->open->late_wakeup || !task_expand(hit->model, task))
		return;
	struct open_span *span = span_new(hit->model, FTD_SPAN_WAKEUP, task);

	if (!span)
		return;
	span->is.waker = hit->record->pid;
	span->is.parent = &task->state->is;
	task->open->late_wakeup = span;
	span_begin(hit, span);
}

/*
 * Whether a sched_wakeup's own sched_waking may have come while the task was out of sight. After a
 * gap, that is assumed until a sleep is seen to end without one.
 */
static bool missed_waking(struct model *model, const struct traced_task *task)
{
	if (task->state) {
		model->may_have_wakings = false;
		return false;
	}
	return model->has_wakings || (model->may_have_wakings && model->generation);
}

/*
 * sched_waking comes when a wake-up starts, and sched_wakeup when the task has joined a queue. The
 * first of them to find the task off its CPU begins the wait.
 */
void act_wake(const struct hit *hit)
{
	struct model *model = hit->model;
	bool is_waking = hit->rule->source->is_waking, is_new_task = hit->rule->source->is_new_task;
	bool is_wakeup = !is_waking && !is_new_task;
	int32_t pid = (int32_t)hit_integer(hit, FIELD_PID);
	bool has_cpu = hit->rule->fields[FIELD_TARGET_CPU];

	if (!pid || (hit->rule->fields[FIELD_STATUS] && !hit_integer(hit, FIELD_STATUS)))
		return;
	struct traced_task *task = task_find(model, pid);

	/* With cross-CPU skew, a new task may be seen to run before it is woken. */
	if (task && !task->cpu && (is_new_task || task->is_dead))
		forget_pid(hit, pid);
	if (!(task = task_get(hit, pid)))
		return;
	task->waker = hit->record->pid;
	task->early_waking = is_waking && task->cpu && task->cpu != hit->cpu ? model->now : 0;
	if (task->cpu)
		return;
	uint64_t cpu = has_cpu ? hit_integer(hit, FIELD_TARGET_CPU) : hit->cpu->number;

	if (is_wakeup && is_waiting(task) && task->state->awaits_wakeup) {
		task->state->awaits_wakeup = false;
		join_queue(model, task, cpu, has_cpu);
		return;
	}
	task_settle(model, task);
	/* Where I and R+ have one value, a task that is woken was most likely in I. */
	if (task->state && task->state->is.kind == FTD_SPAN_PREEMPTED &&
	    !model->has_shifted_states) {
		begin_late_wakeup(hit, task);
		return;
	}
	if (task->is_untraced)
		task_clear(model, task, FTD_SPAN_VOID, task->last_time);
	bool began_unseen = is_wakeup && missed_waking(model, task);

	if (is_waiting(task))
		task_end_state(model, task, FTD_SPAN_NO_END, 0, NULL);
	task_end_state(model, task, FTD_SPAN_WHOLE, model->now, hit->record);
	describe(hit, task, FIELD_COMM, FIELD_PRIO);
	memcpy(task->waker_comm, hit->task->pid ? hit->task->comm : hit->record->comm, COMM_SIZE);
	task->woken_by_interrupt = hit_has_flag(hit, FLAG_HARD_INTERRUPT | FLAG_SOFT_INTERRUPT);
	task->generation = model->generation;
	begin_wait(hit, task, FTD_SPAN_WAKEUP, cpu, has_cpu && !is_waking);
	if (!task->state)
		return;
	task->state->awaits_wakeup = is_waking;
	task->state->began_unseen = began_unseen;
}

void act_migrate(const struct hit *hit)
{
	struct traced_task *task = task_find(hit->model, (int32_t)hit_integer(hit, FIELD_PID));

	if (task && is_waiting(task))
		join_queue(hit->model, task, hit_integer(hit, FIELD_TARGET_CPU), true);
}

void act_fork(const struct hit *hit)
{
	forget_pid(hit, (int32_t)hit_integer(hit, FIELD_PID));
}

/* A new name or priority. */
void act_describe(const struct hit *hit)
{
	struct traced_task *task = task_find(hit->model, (int32_t)hit_integer(hit, FIELD_PID));

	if (task)
		describe(hit, task, FIELD_COMM, FIELD_PRIO);
}
