#include "output/perfetto/tasks.h"

#define KERNEL_CLONE_THREAD 0x10000

struct tasks tasks_new(const struct ftd_capture *capture)
{
	const struct ftd_event *birth = catalog_find(capture->catalog, "task", "task_newtask");

	return (struct tasks){ .facts = capture->facts,
		               .new_pid = event_field(birth, "pid", FTD_FIELD_INTEGER),
		               .clone_flags =
		                       event_field(birth, "clone_flags", FTD_FIELD_INTEGER) };
}

/* NULL if memory runs out. */
static struct thread *find_thread(struct tasks *tasks, int32_t pid)
{
	struct thread *thread = map_find(&tasks->threads, (uint32_t)pid, sizeof(*thread));

	if (UNLIKELY(!thread) &&
	    (thread = map_add(&tasks->threads, (uint32_t)pid, sizeof(*thread)))) {
		thread->tgid = (uint32_t)facts_tgid(tasks->facts, pid);
		thread->tgid_is_sure = thread->tgid;
	}
	return thread;
}

static bool note_birth(struct tasks *tasks, const struct ftd_record *record, struct thread *maker,
                       struct thread *ended)
{
	int32_t pid = (int32_t)record_integer(record, tasks->new_pid);
	bool is_thread = record_integer(record, tasks->clone_flags) & KERNEL_CLONE_THREAD;
	uint32_t group = maker->tgid ? maker->tgid : (uint32_t)maker->key;
	bool is_sure = !is_thread || maker->tgid_is_sure;

	if (is_thread)
		maker->tgid = group;
	struct thread *born = pid > 0 ? find_thread(tasks, pid) : NULL;

	if (!born)
		return pid <= 0;
	*ended = *born;
	/* saved_cmdlines has the name of a pid's last owner. */
	if (ended->told_comm[0])
		memcpy(ended->comm, ended->told_comm, COMM_SIZE);
	*born = (struct thread){ .key = born->key,
		                 .tgid = is_thread ? group : (uint32_t)pid,
		                 .tgid_is_sure = is_sure };
	return true;
}

bool tasks_note(struct tasks *tasks, const struct ftd_record *record, const struct message *message,
                struct thread *ended)
{
	int32_t named =
		message->named_pid ? (int32_t)record_integer(record, message->named_pid) : 0;
	struct thread *thread;

	if (named > 0) {
		if (!(thread = find_thread(tasks, named)))
			return false;
		record_copy_comm(record, message->name, thread->told_comm);
	}
	if (record->pid <= 0)
		return true;
	if (!(thread = find_thread(tasks, record->pid)))
		return false;
	thread->time = MAX(record->time, 1);
	if (message->own_name)
		record_copy_comm(record, message->own_name, thread->told_comm);
	memcpy(thread->comm, record->comm, COMM_SIZE);
	if (tasks->new_pid && tasks->clone_flags && record->event == tasks->new_pid->event)
		return note_birth(tasks, record, thread, ended);
	return true;
}

uint32_t tasks_note_marker(struct tasks *tasks, int32_t pid, const struct marker *marker)
{
	struct thread *thread = map_find(&tasks->threads, (uint32_t)pid, sizeof(*thread));

	/* A driver may give any task's pid. In a slice, 0 leaves the writer's group as it is. */
	if (marker->is_kernels)
		return marker->phase == 'B' || marker->phase == 'E' ? 0 : marker->pid;
	if (!thread || !marker->pid)
		return marker->pid;
	if (!thread->tgid_is_sure)
		thread->tgid = marker->pid;
	return thread->tgid;
}
