/* The model's tasks and CPUs: finding them, and ending what they have open. */
#include "analysis/spans/engine.h"

static const struct task_spans no_spans;

void task_init(struct traced_task *task, int32_t pid)
{
	*task = (struct traced_task){ .pid = pid,
		                      .priority = UNKNOWN_PRIORITY,
		                      .comm = UNKNOWN_COMM,
		                      .open = (struct task_spans *)&no_spans,
		                      .awaited_duplicate = STACK_COUNT };
}

struct traced_task *task_get(const struct hit *hit, int32_t pid)
{
	struct traced_task *task = pid ? task_find(hit->model, pid) : &hit->cpu->idle;

	if (task)
		return task;
	struct model *model = hit->model;

	task = model->spare_tasks ? model->spare_tasks : arena_alloc(&model->arena, sizeof(*task));
	if (!task || !map_set_pointer(&model->tasks, (uint32_t)pid, task))
		return model_allocated(model, NULL);
	model->spare_tasks = task->next_spare;
	task_init(task, pid);
	task->serial = ++model->serials;
	return task;
}

struct traced_cpu *cpu_find(const struct model *model, uint64_t number)
{
	if (LIKELY(number < model->cpu_count && model->cpus[number].number == number))
		return &model->cpus[number];
	for (size_t i = 0; i < model->cpu_count; i++) {
		if (model->cpus[i].number == number)
			return &model->cpus[i];
	}
	return NULL;
}

bool task_expand(struct model *model, struct traced_task *task)
{
	struct task_spans *open = model->spare_task_spans;

	if (LIKELY(task->open != &no_spans))
		return true;
	if (!open && !(open = model_alloc(model, sizeof(*open))))
		return false;
	model->spare_task_spans = open->next_spare;
	task->open = open;
	return true;
}

/* Gives back what a task that is off its CPU can do without. */
static void task_shrink(struct model *model, struct traced_task *task)
{
	struct open_span *sleep = is_asleep(task->condition) ? task->state : NULL;

	if (sleep && sleep != &model->blank_span && !sleep->passes && !sleep->first) {
		memcpy(task->sleep_comm, sleep->is.comm, COMM_SIZE);
		task->state = &model->blank_span;
		span_make_spare(model, sleep);
	}
	if (task->open != &no_spans &&
	    all_zero((uint8_t *)task->open, offsetof(struct task_spans, off_cpu))) {
		task->open->next_spare = model->spare_task_spans;
		model->spare_task_spans = task->open;
		task->open = (struct task_spans *)&no_spans;
	}
}

/* Makes again the span that the task gave back. NULL if memory runs out. */
static struct open_span *restore_sleep(struct model *model, const struct traced_task *task)
{
	struct open_span *span = span_new(
		model, task->condition == CONDITION_BLOCKED ? FTD_SPAN_BLOCKED : FTD_SPAN_SLEEP,
		task);

	if (!span)
		return NULL;
	span->is.start = task->condition_since;
	span->passes = false;
	memcpy(span->is.comm, task->sleep_comm, COMM_SIZE);
	return span;
}

void task_end_state(struct model *model, struct traced_task *task, enum ftd_span_fate fate,
                    uint64_t end, const struct ftd_record *record)
{
	if (UNLIKELY(task->state == &model->blank_span))
		task->state = restore_sleep(model, task);
	struct open_span *span = task->state, *late = task->open->late_wakeup;

	if (!span)
		return;
	if (UNLIKELY(late)) {
		task->open->late_wakeup = NULL;
		late->is.cpu = span->is.cpu;
		late->queue = span->queue;
		span_release(model, span_measure(late, fate, end), record);
	}
	span_measure(span, fate, end);
	if (task->cpu && task->cpu->runs) {
		struct past_run *past = &task->cpu->runs[task->cpu->run_count++ % PAST_RUNS];

		*past = (struct past_run){ span->is.start, span->is.end, span->is.pid,
			                   task->priority, "" };
		memcpy(past->comm, span->is.comm, COMM_SIZE);
	}
	task->state = NULL;
	span_release(model, span, record);
}

void task_leave_cpu(struct model *model, struct traced_task *task)
{
	if (task->cpu)
		task->cpu->task = NULL;
	task->cpu = NULL;
	task->generation = model->generation;
}

void task_clear(struct model *model, struct traced_task *task, enum ftd_span_fate fate,
                uint64_t end)
{
	for (enum stack stack = 0; stack < STACK_COUNT; stack++)
		stack_clear(model, task, stack, fate, end);
	task_end_state(model, task, fate, end, NULL);
	task_leave_cpu(model, task);
	for (struct open_span *span; (span = task->open->returned); span_make_spare(model, span))
		task->open->returned = as_open(span->is.parent);
	task->is_untraced = false;
	task->awaited_duplicate = STACK_COUNT;
}

void task_settle(struct model *model, struct traced_task *task)
{
	if (!task->cpu && task->pid && UNLIKELY(model_doubts(model, task->generation)))
		task_clear(model, task, FTD_SPAN_VOID, task->last_time);
}

void task_settle_all(struct model *model, struct traced_task *task)
{
	if (task->is_untraced)
		task_clear(model, task, FTD_SPAN_VOID, task->last_time);
	task_settle(model, task);
	for (enum stack stack = STACK_WORK; stack < STACK_COUNT; stack++)
		stack_drop_doubtful(model, task, stack);
}

void task_remove(struct model *model, struct traced_task *task, enum ftd_span_fate fate,
                 uint64_t end)
{
	struct traced_cpu *cpu = cpu_find(model, task->last_cpu);

	task_clear(model, task, fate, end);
	task_shrink(model, task);
	if (cpu && cpu->leaving == task)
		cpu->leaving = NULL;
	map_remove_pointer(&model->tasks, (uint32_t)task->pid);
	task->next_spare = model->spare_tasks;
	model->spare_tasks = task;
}

void cpu_finish_switch(struct model *model, struct traced_cpu *cpu)
{
	struct traced_task *task = cpu->leaving;

	cpu->leaving = NULL;
	if (task && task->is_dead)
		task_remove(model, task, FTD_SPAN_EXITED, task->last_time);
	else if (UNLIKELY(model->tasks.count > MAX_FULL_TASKS) && task && !task->cpu)
		task_shrink(model, task);
}

void cpu_lose_track(struct model *model, struct traced_cpu *cpu)
{
	cpu_finish_switch(model, cpu);
	if (cpu->task)
		task_clear(model, cpu->task, FTD_SPAN_VOID, cpu->task->last_time);
	task_clear(model, &cpu->idle, FTD_SPAN_VOID, cpu->idle.last_time);
	cpu->has_switched = false;
}
