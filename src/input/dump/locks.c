/*
 * Which lock a sleeping task waits for, and who holds it. A task does not note its lock, but has
 * its address somewhere on its stack. An address is believed only if that lock's list has the task.
 */
#include "input/dump/unwind.h"

/* Of the stack. The frames of schedule() and a slow path take fewer. */
#define SEARCHED_BYTES 2048
#define SAVED_BY_SWITCH 56 /* on x86-64, below the first frame */
#define OWNER_FLAGS 7ULL
#define RWSEM_WRITER_LOCKED 1
#define RWSEM_READER_OWNED 1
#define MAX_BLOCKERS 4096

struct lock_kind {
	const char *name;
	const char *functions[3]; /* how the names start of those that wait for it */
	struct {
		const char *tag, *list; /* the head of its waiters */
	} lock;
	struct {
		const char *tag, *link, *task;
	} waiter;
	bool may_be_on_stack;
	uint64_t (*owner)(struct object lock); /* a pid, or 0 */
};

struct lock_waiter {
	uint64_t key; /* the task's address */
	uint64_t lock;
};

static uint64_t pid_of_owner(struct object lock)
{
	uint64_t task = object_number(lock, "owner") & ~OWNER_FLAGS;

	return object_number(object_at(lock.walk, "task_struct", task), "pid");
}

/* Of readers it notes only the last to come, who may have left. */
static uint64_t pid_of_writer(struct object rwsem)
{
	bool has_writer = (object_number(rwsem, "count") & RWSEM_WRITER_LOCKED) &&
	                  !(object_number(rwsem, "owner") & RWSEM_READER_OWNED);

	return has_writer ? pid_of_owner(rwsem) : 0;
}

/* Requests for a file's lock wait behind each other, and the first behind the lock that is held. */
static uint64_t pid_of_blocker(struct object request)
{
	struct object lock = object_has(request, "c") ? object_member(request, "c") : request;

	for (size_t i = 0; i < MAX_BLOCKERS; i++) {
		struct object blocker = object_target(lock, "flc_blocker|fl_blocker");

		if (!blocker.address)
			return i ? object_number(lock, "flc_pid|fl_pid") : 0;
		lock = blocker;
	}
	return 0;
}

static const struct lock_kind lock_kinds[] = {
	{ .name = "mutex",
	  .functions = { "mutex_lock", "__mutex_lock", "__ww_mutex_lock" },
	  .lock = { "mutex", "wait_list" },
	  .waiter = { "mutex_waiter", "list", "task" },
	  .owner = pid_of_owner },
	{ .name = "rwsem",
	  .functions = { "rwsem_down_", "down_read", "down_write" },
	  .lock = { "rw_semaphore", "wait_list" },
	  .waiter = { "rwsem_waiter", "list", "task" },
	  .owner = pid_of_writer },
	{ .name = "flock",
	  .functions = { "locks_lock_inode_wait", "do_lock_file_wait", "fcntl_setlk" },
	  .lock = { "file_lock", "c.flc_wait.head|fl_wait.head" },
	  .waiter = { "wait_queue_entry", "entry", "private" },
	  .may_be_on_stack = true,
	  .owner = pid_of_blocker },
};

static bool is_waiting_in(const struct lock_kind *kind, const struct unwound_stack *stack)
{
	for (size_t i = 0; i < stack->count; i++) {
		for (size_t j = 0; j < ARRAY_SIZE(kind->functions); j++) {
			struct view name = stack->frames[i].symbol.name;

			if (take_prefix(&name, kind->functions[j]))
				return true;
		}
	}
	return false;
}

/* A real waiter lies on the stack of the task that it names. 0 for anything else. */
static uint64_t task_of_waiter(const struct unwinder *unwinder, const struct lock_kind *kind,
                               struct object waiter)
{
	struct object task =
		object_at(waiter.walk, "task_struct", object_number(waiter, kind->waiter.task));

	return range_has(unwinder_stack_of(unwinder, task), waiter.address) ? task.address : 0;
}

/* If there is such a lock at that address, and the task waits for it, this notes all who do. */
static void note_waiters(struct unwinder *unwinder, const struct lock_kind *kind, uint64_t address,
                         uint64_t task)
{
	struct walk *walk = unwinder->walk;
	struct object lock = object_at(walk, kind->lock.tag, address);
	/* Newer kernels point to the first waiter, in a list that has no head. */
	bool has_head = object_has(lock, kind->lock.list), has_task = false;
	struct object start = object_member(lock, has_head ? kind->lock.list : "first_waiter");
	uint64_t first = walk_pointer(walk, start.address);

	if (!task_of_waiter(unwinder, kind,
	                    object_around(walk, kind->waiter.tag, kind->waiter.link, first)))
		return;
	if (!has_head)
		start.address = first;
	AUTO_LINKED_LIST struct linked_list list =
		list_at(start, kind->waiter.tag, kind->waiter.link);

	if (!has_head)
		LIST_PUSH(&list.nodes, &walk->error, first);
	for (size_t i = 0; i < list.nodes.count; i++) {
		uint64_t waiting = task_of_waiter(unwinder, kind, list_entry(&list, i));

		if (!waiting)
			return;
		has_task |= waiting == task;
	}
	for (size_t i = 0; has_task && i < list.nodes.count; i++) {
		uint64_t waiting = object_number(list_entry(&list, i), kind->waiter.task);
		struct lock_waiter *noted =
			map_add(&unwinder->lock_waiters, waiting, sizeof(*noted));

		if (allocated(noted, &walk->error))
			noted->lock = address;
	}
}

/* The address lives through the switch in a register, saved on the stack or in the task. */
static uint64_t find_lock(struct unwinder *unwinder, const struct lock_kind *kind,
                          struct object task, uint64_t sp)
{
	struct object saved = object_member(task, "thread.cpu_context");
	struct address_range own = unwinder_stack_of(unwinder, task);
	const struct lock_waiter *noted =
		map_find(&unwinder->lock_waiters, task.address, sizeof(*noted));
	const struct address_range places[] = {
		{ saved.address, saved.address + MIN(object_size(saved), SEARCHED_BYTES) },
		{ sp - SAVED_BY_SWITCH, MIN(own.end, sp + SEARCHED_BYTES) },
	};

	FOR_EACH_ROW(row, places) {
		for (uint64_t at = row->start; !noted && at < row->end; at += 8) {
			uint64_t word = walk_pointer(task.walk, at);

			if (kind->may_be_on_stack || !range_has(own, word))
				note_waiters(unwinder, kind, word, task.address);
			noted = map_find(&unwinder->lock_waiters, task.address, sizeof(*noted));
		}
	}
	return noted ? noted->lock : 0;
}

static void write_lock(struct walk *walk, const char *kind, uint64_t owner)
{
	walk_print(walk, " lock=%s", kind);
	if (owner && owner <= INT32_MAX)
		walk_print(walk, " owner=%ju", owner);
}

void locks_write(struct unwinder *unwinder, struct object task, const struct unwound_stack *stack)
{
	struct walk *walk = task.walk;

	/* With PREEMPT_RT, most locks are these. So are futexes that pass on priority. */
	if (object_number(task, "pi_blocked_on")) {
		write_lock(walk, "rt_mutex",
		           pid_of_owner(object_target(task, "pi_blocked_on.lock")));
		return;
	}
	FOR_EACH_ROW(kind, lock_kinds) {
		if (!is_waiting_in(kind, stack))
			continue;
		uint64_t address = find_lock(unwinder, kind, task, stack->frames[0].sp);

		if (address) {
			write_lock(walk, kind->name,
			           kind->owner(object_at(walk, kind->lock.tag, address)));
			return;
		}
	}
}
