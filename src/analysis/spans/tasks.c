#include "analysis/spans/tasks.h"

#include "analysis/spans/open_span.h"
#include "analysis/spans/stacks.h"

void task_init(struct traced_task *task, int32_t pid)
{
	*task = (struct traced_task){ .pid = pid,
		                      .priority = UNKNOWN_PRIORITY,
		                      .comm = UNKNOWN_COMM,
		                      .awaited_duplicate = STACK_COUNT };
}

struct traced_task *task_find(const struct model *model, int32_t pid)
{
	return map_find_pointer(&model->tasks, (uint32_t)pid);
}

struct traced_task *task_get(const struct hit *hit, int32_t pid)
{
	struct traced_task *task = pid ? task_find(hit->model, pid) : &hit->cpu->idle;

	if (task)
		return task;
	struct model *model = hit->model;

	task = model->spare_tasks ? model->spare_tasks : arena_alloc(&model->arena, sizeof(*task));
	if (task) {
		model->spare_tasks = task->next_spare;
		task_init(task, pid);
		task->serial = ++model->serials;
	}
	if (task && map_set_pointer(&model->tasks, (uint32_t)pid, task))
		return task;
	model->out_of_memory = true;
	return NULL;
}

void task_follow_name(struct traced_task *task, const struct ftd_record *record)
{
	if (task->pid != record->pid || equal(record->comm, UNKNOWN_COMM))
		return;
	if (*task->record_comm)
		memcpy(task->comm, record->comm, COMM_SIZE);
	memcpy(task->record_comm, record->comm, COMM_SIZE);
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

static void remember_run(const struct traced_task *task, const struct ftd_span *run)
{
	struct traced_cpu *cpu = task->cpu;
	struct past_run *past = &cpu->runs[cpu->run_count++ % PAST_RUNS];

	*past = (struct past_run){ run->start, run->end, run->pid, task->priority, "" };
	memcpy(past->comm, run->comm, COMM_SIZE);
}

static void end_late_wakeup(struct model *model, struct traced_task *task, enum ftd_span_fate fate,
                            uint64_t end, const struct ftd_record *record)
{
	struct open_span *span = task->late_wakeup;

	task->late_wakeup = NULL;
	span->is.cpu = task->state->is.cpu;
	span->queue = task->state->queue;
	span_end(model, span, fate, end, record);
}

void task_end_state(struct model *model, struct traced_task *task, enum ftd_span_fate fate,
                    uint64_t end, const struct ftd_record *record)
{
	struct open_span *span = task->state;

	if (!span)
		return;
	if (UNLIKELY(task->late_wakeup))
		end_late_wakeup(model, task, fate, end, record);
	span_measure(span, fate, end);
	if (task->cpu && task->cpu->runs)
		remember_run(task, &span->is);
	task->state = NULL;
	span_release(model, span, record);
}

struct open_span *task_begin_state(struct model *model, struct traced_task *task,
                                   enum ftd_span_kind kind)
{
	task->has_last_state = true;
	task->last_state = kind;
	task->last_state_since = model->now;
	task->state = span_new(model, kind, task);
	if (task->state)
		task->state->is.id = task->serial;
	return task->state;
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
	returned_list *returned = map_find_pointer(&model->returned, (uintptr_t)task);

	if (returned) {
		map_remove_pointer(&model->returned, (uintptr_t)task);
		free(returned->items);
		free(returned);
	}
	task->queueing.is_untraced = false;
	task->awaited_duplicate = STACK_COUNT;
}

void task_settle(struct model *model, struct traced_task *task)
{
	if (!task->cpu && task->pid && UNLIKELY(model_doubts(model, task->generation)))
		task_clear(model, task, FTD_SPAN_VOID, task->last_time);
}

void task_settle_all(struct model *model, struct traced_task *task)
{
	if (task->queueing.is_untraced)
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
}

void cpu_lose_track(struct model *model, struct traced_cpu *cpu)
{
	cpu_finish_switch(model, cpu);
	if (cpu->task)
		task_clear(model, cpu->task, FTD_SPAN_VOID, cpu->task->last_time);
	task_clear(model, &cpu->idle, FTD_SPAN_VOID, cpu->idle.last_time);
	cpu->has_switched = false;
}
