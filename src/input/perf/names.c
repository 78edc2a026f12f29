#include "input/perf/names.h"

#include "base/lines.h"

#define MAX_TASK_LINE 32
#define MAX_WAITING 65536 /* far more changes than are ever out of order */

struct task_name {
	uint64_t since;
	char comm[COMM_SIZE];
};

struct name_change {
	struct task_name name;
	uint64_t order;
	int32_t tid;
	int32_t parent; /* whose name a new task takes; -1 if the name is given */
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
	return allocated(map_add(&names->tasks, (uint32_t)tid, sizeof(struct perf_task)),
	                 names->error);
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

static bool apply(struct perf_names *names, struct name_change change)
{
	struct perf_task *task = map_find(&names->tasks, (uint32_t)change.tid, sizeof(*task));
	struct task_name name = change.name;

	if (change.parent >= 0)
		memcpy(name.comm, name_at(find_task(names, change.parent), name.since).comm,
		       COMM_SIZE);
	if (task->count)
		name.since = MAX(name.since, task->history[task->count - 1].since);
	/* Most tasks have one name or two, so a LIST would waste most of its room. */
	if (powerof2(task->count)) {
		struct task_name *larger =
			arena_alloc(&names->histories, MAX(2 * task->count, 1) * sizeof(name));

		if (!larger)
			return error_no_memory(names->error);
		task->history = task->count
		                        ? memcpy(larger, task->history, task->count * sizeof(name))
		                        : larger;
	}
	task->history[task->count++] = name;
	return true;
}

static int by_time(const void *left, const void *right)
{
	const struct name_change *a = left, *b = right;

	return a->name.since != b->name.since ? COMPARE(a->name.since, b->name.since)
	                                      : COMPARE(a->order, b->order);
}

void perf_names_settle(struct perf_names *names, uint64_t horizon, size_t most)
{
	struct name_change *changes = names->waiting.items;
	size_t kept = 0;

	LIST_SORT(&names->waiting, by_time);
	for (size_t i = 0; i < names->waiting.count; i++) {
		if (i >= most || changes[i].name.since >= horizon)
			changes[kept++] = changes[i];
		else if (!apply(names, changes[i]))
			break;
	}
	names->waiting.count = kept;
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

void perf_names_read(struct perf_names *names, const struct perf_events *events,
                     struct perf_record record, uint64_t time)
{
	bool is_fork = record.type == PERF_RECORD_FORK;
	struct name_change change = { .name.since = time,
		                      .parent = -1,
		                      .tid = (int32_t)perf_field(events, record, is_fork ? 16 : 12,
		                                                 4) };
	struct view comm = perf_bytes_from(record, 16);

	/* A task that was there at the start has long had a name of its own. */
	if (change.tid <= 0 || (is_fork && !time))
		return;
	if (is_fork) {
		change.parent = MAX((int32_t)perf_field(events, record, 20, 4), 0);
	} else {
		comm.size = strnlen(comm.data, MIN(comm.size, COMM_SIZE - 1));
		memcpy(change.name.comm, comm.data, time ? comm.size : without_work_queue(comm));
	}
	if (names->waiting.count == MAX_WAITING)
		perf_names_settle(names, PERF_END_OF_TIME, MAX_WAITING / 2);
	struct perf_task *task = add_task(names, change.tid);

	change.order = names->changes++;
	if (task && LIST_PUSH(&names->waiting, names->error, change))
		task->tgid = (int32_t)perf_field(events, record, 8, 4);
}

void perf_names_add_ids(struct perf_names *names, int32_t tgid, int32_t tid, int32_t pid)
{
	struct perf_task *task = tid > 0 ? add_task(names, tid) : NULL;

	if (!task)
		return;
	names->foreign_ids += tid != pid ? 1 : -1;
	task->tgid = tgid;
	task->pid = pid;
	if (tid == pid && names->foreign_ids <= 0)
		return;
	struct foreign_id *id = map_add(&names->tids, (uint32_t)pid, sizeof(*id));

	if (allocated(id, names->error))
		id->tid = tid;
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

void perf_names_describe(const struct perf_names *names, struct contents *contents)
{
	size_t room = MAX_TASK_LINE * (names->tasks.count + 1), comms_size = 0, tgids_size = 0;
	char *comms = contents_new(contents, room, NULL, names->error);
	char *tgids = contents_new(contents, room, NULL, names->error);

	if (!comms || !tgids)
		return;
	FOR_EACH(const struct perf_task, task, &names->tasks) {
		const char *comm = name_at(task, PERF_END_OF_TIME).comm;
		int32_t pid = kernel_pid(names, (int32_t)task->key);
		int32_t tgid = perf_names_tgid(names, pid);

		if (pid > 0 && *comm)
			comms_size += (size_t)sprintf(comms + comms_size, "%d %s\n", pid, comm);
		if (pid > 0 && tgid > 0)
			tgids_size += (size_t)sprintf(tgids + tgids_size, "%d %d\n", pid, tgid);
	}
	contents->sides[SIDE_CMDLINES] = (struct view){ comms, comms_size };
	contents->sides[SIDE_TGIDS] = (struct view){ tgids, tgids_size };
}

void perf_names_free(struct perf_names *names)
{
	arena_free(&names->histories);
	map_free(&names->tasks);
	map_free(&names->tids);
	free(names->waiting.items);
}
