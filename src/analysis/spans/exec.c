/*
 * Exec. A thread that calls it kills the others, and takes the pid of the process's leader. The
 * leader, which may still be exiting, gets the thread's. No record marks that moment (de_thread).
 */
#include "analysis/spans/engine.h"

static bool is_in_exec(const struct traced_task *task)
{
	return syscall_of(task) && is_exec_name(syscall_of(task)->is.name);
}

/*
 * Where no switch is missing, a pid that changes on a CPU is likely an exec. Two of three signs
 * must agree: the thread is in that call, the leader has exited, and its exit woke the thread.
 */
static bool has_signs_of_exec(const struct model *model, const struct traced_task *thread,
                              int32_t pid)
{
	const struct traced_task *leader = task_find(model, pid);

	if (model->missed_switches || model->cut_kinds)
		return false;
	return thread && thread->cpu && thread->cpu->has_switched &&
	       is_in_exec(thread) + (!leader || leader->is_exiting) + (thread->waker == pid) >= 2;
}

/* An exec returns in a task that has been seen, and that made no such call. */
static bool returns_from_other_exec(const struct hit *hit, const struct traced_task *leader)
{
	return hit->rule->act == act_leave_syscall && leader && !is_in_exec(leader) &&
	       !model_doubts(hit->model, leader->generation) && is_in_exec(hit->cpu->task) &&
	       !hit_integer(hit, FIELD_STATUS) && is_exec_name(hit_syscall_name(hit));
}

static void set_pid(struct model *model, struct traced_task *task, int32_t pid)
{
	task->pid = pid;
	if (task->cpu)
		task->cpu->switched_to = pid;
	map_set_pointer(&model->tasks, (uint32_t)pid, task); /* the other task's place is free */
}

static void take_pid(struct model *model, struct traced_task *thread, int32_t pid)
{
	struct traced_task *leader = task_find(model, pid);
	int32_t old_pid = thread->pid;

	if (leader && !model_has_switches(model)) {
		task_remove(model, leader, FTD_SPAN_EXITED, leader->last_time);
		leader = NULL;
	}
	if (leader) {
		leader->is_exiting = true;
		set_pid(model, leader, old_pid);
	} else {
		map_remove_pointer(&model->tasks, (uint32_t)old_pid);
	}
	set_pid(model, thread, pid);
}

void exec_follow_pid(const struct hit *hit, int32_t pid)
{
	struct model *model = hit->model;
	struct traced_task *own = hit->cpu->task;

	if (!own || !own->pid || !pid || own->pid == pid)
		return;
	struct traced_task *other = task_find(model, pid);
	bool is_told =
		hit->rule->act == act_exec && (int32_t)hit_integer(hit, FIELD_PID) == own->pid;

	if (is_told || has_signs_of_exec(model, own, pid) || returns_from_other_exec(hit, other))
		take_pid(model, own, pid);
	else if (has_signs_of_exec(model, other, own->pid))
		take_pid(model, other, own->pid);
}

/* The change of pid went unnoticed, so the thread's call is still under its old one. */
static void take_over_call(struct model *model, struct traced_task *task,
                           struct traced_task *thread)
{
	task_settle_all(model, thread);
	for (enum stack stack = STACK_SYSCALL; stack <= STACK_RAW_SYSCALL; stack++) {
		struct open_span *call = thread->open->stacks[stack];

		thread->open->stacks[stack] = task->open->stacks[stack];
		task->open->stacks[stack] = call;
		if (call)
			call->off_cpu_before += task->open->off_cpu - thread->open->off_cpu;
	}
	task->is_exiting = false;
	task_remove(model, thread, FTD_SPAN_EXITED, thread->last_time);
}

void act_exec(const struct hit *hit)
{
	struct traced_task *thread = task_find(hit->model, (int32_t)hit_integer(hit, FIELD_PID));
	struct view path = hit_string(hit, FIELD_COMM);
	const char *slash = memrchr(path.data, '/', path.size);

	if (thread && thread != hit->task && !thread->is_exiting && task_expand(hit->model, thread))
		take_over_call(hit->model, hit->task, thread);
	/* A program that is run by its descriptor has another name than that path's. */
	if (!path.size || take_prefix(&path, "/dev/fd/"))
		return;
	copy_comm(hit->task->comm, view_after(path, slash ? (size_t)(slash + 1 - path.data) : 0));
}
