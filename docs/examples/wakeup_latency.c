/*
 * How long each task waited for a CPU: from its sched_wakeup to the sched_switch that runs it.
 *
 *	cc wakeup_latency.c $(pkg-config --cflags --libs ftdecode) -o wakeup_latency
 *	./wakeup_latency CAPTURE
 */
#include <err.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include <ftdecode.h>

struct task {
	int64_t pid;
	char name[16];
	bool is_waiting;
	uint64_t woken, wakeups, total, longest;
};

struct study {
	const struct ftd_event *wakeup, *task_switch;
	const struct ftd_field *pid, *prev_pid, *next_pid, *next_comm;
	uint64_t last_loss;
	void *tasks; /* a tsearch() tree */
};

static int by_pid(const void *left, const void *right)
{
	const struct task *a = left, *b = right;

	return (a->pid > b->pid) - (a->pid < b->pid);
}

static struct task *task_of(struct study *study, int64_t pid)
{
	struct task wanted = { .pid = pid }, *task;
	struct task **found = tfind(&wanted, &study->tasks, by_pid);

	if (found)
		return *found;
	task = malloc(sizeof(*task));
	if (!task)
		err(1, "malloc");
	*task = wanted;
	if (!tsearch(task, &study->tasks, by_pid))
		err(1, "tsearch");
	return task;
}

static void end_wait(struct study *study, const struct ftd_record *record)
{
	struct task *task = task_of(study, ftd_field_int(study->next_pid, record));

	/* Across a loss, this may not be the switch that ended the wait. */
	if (task->is_waiting && task->woken >= study->last_loss) {
		uint64_t wait = ftd_record_time(record) - task->woken;
		size_t length;
		const char *name = ftd_field_string(study->next_comm, record, &length);

		snprintf(task->name, sizeof(task->name), "%.*s", (int)length, name);
		task->wakeups++;
		task->total += wait;
		if (wait > task->longest)
			task->longest = wait;
	}
	task->is_waiting = false;
}

static bool visit(const struct ftd_record *record, void *context)
{
	struct study *study = context;

	if (ftd_record_kind_of(record) != FTD_RECORD_EVENT) {
		study->last_loss = ftd_record_time(record);
	} else if (ftd_record_event(record) == study->wakeup) {
		struct task *task = task_of(study, ftd_field_int(study->pid, record));

		task->is_waiting = true;
		task->woken = ftd_record_time(record);
	} else if (ftd_record_event(record) == study->task_switch) {
		/* A task that was woken while it still ran did not wait. */
		task_of(study, ftd_field_int(study->prev_pid, record))->is_waiting = false;
		end_wait(study, record);
	}
	return true;
}

static void print_task(const void *node, VISIT order, int depth)
{
	const struct task *task = *(const struct task *const *)node;

	(void)depth;
	if ((order == postorder || order == leaf) && task->wakeups)
		printf("%7" PRId64 " %8" PRIu64 " %10.1f %10.1f  %s\n", task->pid, task->wakeups,
		       (double)task->total / (double)task->wakeups / 1e3,
		       (double)task->longest / 1e3, task->name);
}

int main(int argc, char **argv)
{
	static struct study study;
	struct ftd_error error;

	if (argc != 2)
		errx(2, "usage: wakeup_latency CAPTURE");
	struct ftd_capture *capture = ftd_open(argv[1], NULL, &error);

	if (!capture)
		errx(1, "%s", error.message);
	if (!ftd_machine_of(capture)->clock_is_ns)
		errx(1, "the clock '%s' does not count time", ftd_machine_of(capture)->clock);

	study.wakeup = ftd_event_find(capture, "sched:sched_wakeup");
	study.task_switch = ftd_event_find(capture, "sched:sched_switch");
	study.pid = ftd_field_find(study.wakeup, "pid");
	study.prev_pid = ftd_field_find(study.task_switch, "prev_pid");
	study.next_pid = ftd_field_find(study.task_switch, "next_pid");
	study.next_comm = ftd_field_find(study.task_switch, "next_comm");
	if (!study.pid || !study.prev_pid || !study.next_pid || !study.next_comm)
		errx(1, "the capture needs the formats of sched_wakeup and sched_switch");

	if (!ftd_for_each(capture, NULL, visit, &study, &error))
		errx(1, "%s", error.message);
	printf("%7s %8s %10s %10s  %s\n", "pid", "wake-ups", "mean us", "max us", "task");
	twalk(study.tasks, print_task);
	ftd_close(capture);
	return 0;
}
