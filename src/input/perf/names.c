#include "input/perf/names.h"

#include "base/lines.h"
#include "base/search.h"
#include "base/text.h"

#define MAX_TASK_LINE 32
#define MAX_WAITING 65536 /* far more changes than are ever out of order */

struct task_name {
	uint64_t since;
	char comm[COMM_SIZE];
};

struct perf_task {
	uint64_t key; /* its tid */
	int32_t tgid;
	int32_t pid; /* the kernel's own number for it, if a sample has shown that */
	struct task_name *history;
	size_t count;
};

struct foreign_id {
	uint64_t key; /* the kernel's own number */
	int32_t tid;
};

static const struct perf_task *find_task(const struct perf_names *names, int32_t tid)
{
	return map_find(&names->tasks, (uint32_t)tid, sizeof(struct perf_task));
}

static struct perf_task *add_task(struct perf_names *names, int32_t tid)
{
	return map_add(&names->tasks, (uint32_t)tid, sizeof(struct perf_task));
}

static struct name_in_use name_at(const struct perf_task *task, uint64_t time)
{
	static const char unknown[COMM_SIZE];
	size_t count = task ? task->count : 0;
	size_t next = task ? FIRST_ABOVE(task->history, count, since, time) : 0;

	return (struct name_in_use){
		next ? task->history[next - 1].comm : unknown,
		next < count ? task->history[next].since : PERF_END_OF_TIME,
	};
}

struct name_in_use perf_names_find(const struct perf_names *names, int32_t tid, int32_t pid,
                                   uint64_t time)
{
	return name_at(find_task(names, tid < 0 && names->foreign_ids <= 0 ? pid : tid), time);
}

/* Most tasks have one name or two, so a LIST would waste most of its room. */
static struct task_name *add_name(struct perf_task *task)
{
	if (!(task->count & (task->count - 1))) {
		struct task_name *larger =
			reallocarray(task->history, MAX(2 * task->count, 1), sizeof(*larger));

		if (!larger)
			return NULL;
		task->history = larger;
	}
	return &task->history[task->count++];
}

static bool apply(struct perf_names *names, struct name_change change)
{
	struct perf_task *task = add_task(names, change.tid);

	if (change.parent >= 0)
		memcpy(change.comm, name_at(find_task(names, change.parent), change.time).comm,
		       COMM_SIZE);
	struct task_name *name = task ? add_name(task) : NULL;

	if (!name)
		return false;
	name->since = task->count > 1 ? MAX(change.time, name[-1].since) : change.time;
	memcpy(name->comm, change.comm, COMM_SIZE);
	return true;
}

static int by_time(const void *left, const void *right)
{
	const struct name_change *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

/* Applies up to `most` changes from before the horizon. */
static bool settle(struct perf_names *names, uint64_t horizon, size_t most)
{
	size_t kept = 0;

	LIST_SORT(&names->waiting, by_time);
	for (size_t i = 0; i < names->waiting.count; i++) {
		if (i >= most || names->waiting.items[i].time >= horizon)
			names->waiting.items[kept++] = names->waiting.items[i];
		else if (!apply(names, names->waiting.items[i]))
			return false;
	}
	names->waiting.count = kept;
	return true;
}

bool perf_names_settle(struct perf_names *names, uint64_t horizon)
{
	return settle(names, horizon, SIZE_MAX);
}

static bool add_change(struct perf_names *names, struct name_change change, int32_t tgid)
{
	if (change.tid <= 0)
		return true;
	if (names->waiting.count == MAX_WAITING &&
	    !settle(names, PERF_END_OF_TIME, MAX_WAITING / 2))
		return false;
	struct perf_task *task = add_task(names, change.tid);

	if (!task)
		return false;
	task->tgid = tgid;
	change.order = names->changes++;
	return LIST_PUSH(&names->waiting, NULL, change);
}

/* /proc, where perf finds the first names, adds a worker's latest queue: "kworker/0:1-events". */
static size_t without_work_queue(struct view comm)
{
	struct view rest = comm, pool;

	if (!take_prefix(&rest, "kworker/") || !take_until(&rest, ':', &pool))
		return comm.size;
	while (rest.size && rest.data[0] != '-' && rest.data[0] != '+')
		rest = view_after(rest, 1);
	return comm.size - rest.size;
}

bool perf_names_rename(struct perf_names *names, uint64_t time, int32_t tgid, int32_t tid,
                       struct view comm)
{
	struct name_change change = { .time = time, .tid = tid, .parent = -1 };

	comm.size = strnlen(comm.data, MIN(comm.size, COMM_SIZE - 1));
	memcpy(change.comm, comm.data, time ? comm.size : without_work_queue(comm));
	return add_change(names, change, tgid);
}

bool perf_names_fork(struct perf_names *names, uint64_t time, int32_t tgid, int32_t tid,
                     int32_t parent)
{
	/* A task that was there at the start has long had a name of its own. */
	struct name_change change = { .time = time, .tid = tid, .parent = MAX(parent, 0) };

	return !time || add_change(names, change, tgid);
}

bool perf_names_add_ids(struct perf_names *names, int32_t tgid, int32_t tid, int32_t pid)
{
	if (tid <= 0)
		return true;
	struct perf_task *task = add_task(names, tid);

	if (!task)
		return false;

	names->foreign_ids += tid != pid ? 1 : -1;
	task->tgid = tgid;
	task->pid = pid;
	if (tid == pid && names->foreign_ids <= 0)
		return true;
	struct foreign_id *id = map_add(&names->tids, (uint32_t)pid, sizeof(*id));

	if (id)
		id->tid = tid;
	return id;
}

/* 0 if unknown. */
static int32_t kernel_pid(const struct perf_names *names, int32_t tid)
{
	if (names->foreign_ids <= 0)
		return tid;
	const struct perf_task *task = find_task(names, tid);

	return task ? task->pid : 0;
}

int32_t perf_names_tgid(const struct perf_names *names, int32_t pid)
{
	const struct foreign_id *id = map_find(&names->tids, (uint32_t)pid, sizeof(*id));
	const struct perf_task *task = names->foreign_ids <= 0 ? find_task(names, pid)
	                               : id                    ? find_task(names, id->tid)
	                                                       : NULL;

	return task ? MAX(kernel_pid(names, task->tgid), 0) : 0;
}

static bool keep_side(struct contents *contents, enum side side, const struct text *text)
{
	struct view lines = { text->start, text_size(text) };

	contents->sides[side] = (struct view){ arena_copy(&contents->arena, lines), lines.size };
	return contents->sides[side].data;
}

bool perf_names_describe(const struct perf_names *names, struct contents *contents)
{
	CLEANUP(text_free) struct text comms = { 0 };
	CLEANUP(text_free) struct text tgids = { 0 };
	const struct perf_task *tasks = names->tasks.items;
	size_t room = MAX_TASK_LINE * (names->tasks.count + 1);

	if (!text_init(&comms, room) || !text_init(&tgids, room))
		return false;
	for (size_t i = 0; i < names->tasks.count; i++) {
		const char *comm = name_at(&tasks[i], PERF_END_OF_TIME).comm;
		int32_t pid = kernel_pid(names, (int32_t)tasks[i].key);
		int32_t tgid = perf_names_tgid(names, pid);

		if (pid > 0 && *comm)
			text_printf(&comms, "%d %s\n", pid, comm);
		if (pid > 0 && tgid > 0)
			text_printf(&tgids, "%d %d\n", pid, tgid);
	}
	return keep_side(contents, SIDE_CMDLINES, &comms) &&
	       keep_side(contents, SIDE_TGIDS, &tgids);
}

void perf_names_free(struct perf_names *names)
{
	struct perf_task *tasks = names->tasks.items;

	for (size_t i = 0; i < names->tasks.count; i++)
		free(tasks[i].history);
	map_free(&names->tasks);
	map_free(&names->tids);
	free(names->waiting.items);
}
