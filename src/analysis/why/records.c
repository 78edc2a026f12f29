/* The records that begin and end no span, but say who holds a lock, or what was done to a task. */
#include "analysis/spans/tasks.h"
#include "analysis/why/analysis.h"
#include "base/lines.h"

#define RECORD_FIELDS 6

enum {
	LOCK_FLAG_SPIN = 0x01,
	LOCK_FLAG_MUTEX = 0x20,
	FILE_READ_LOCK = 0,
	FILE_UNLOCK = 2,
	FILE_LOCK_DEFERRED = 1,

	SIGNAL_IGNORED = 1,
	FIRST_STOP_SIGNAL = 19,
};

/* A record, with its task and the fields that its rule names. */
struct sighting {
	struct why *why;
	const struct ftd_record *record;
	struct watched_task *task; /* for an idle one, a stand-in with pid 0 */
	const struct ftd_field *const *fields;
};

typedef void sighting_fn(const struct sighting *seen);

struct record_rule {
	bool is_bound;
	sighting_fn *note;
	const struct ftd_field *fields[RECORD_FIELDS];
};

static struct task_detail *detail(const struct sighting *seen)
{
	return edit_detail(seen->why, seen->task);
}

static uint64_t integer(const struct sighting *seen, size_t index)
{
	return record_integer(seen->record, seen->fields[index]);
}

static struct view string(const struct sighting *seen, size_t index)
{
	return value_string(record_bytes(seen->record, seen->fields[index]));
}

/* ---- Tasks ---- */

static void note_switch(const struct sighting *seen)
{
	const struct traced_task *left = cpu_find(seen->why->model, seen->record->cpu)->leaving;
	struct watched_task *task =
		left && left->is_dead ? watched_find(seen->why, left->pid) : NULL;

	if (task && !task->wait.has_exited)
		watched_exit(seen->why, task);
}

static void note_waking(const struct sighting *seen)
{
	seen->why->has_wakings = true;
}

static void note_fork(const struct sighting *seen)
{
	watched_set_parent(seen->why, seen->task, (int32_t)integer(seen, 0));
}

static void note_new_task(const struct sighting *seen)
{
	int32_t pid = (int32_t)integer(seen, 0);

	note_fork(seen);
	struct watched_task *child = watched_find(seen->why, pid);

	if (child && !(integer(seen, 1) & CLONE_SHARES_MEMORY))
		child->process = pid;
}

static void note_exec(const struct sighting *seen)
{
	seen->task->process = seen->task->is.pid;
}

/* The stack of a task that is off its CPU is that of its switch. */
static void note_stack(const struct sighting *seen)
{
	struct watched_task *task = seen->task;
	struct wait_site *lock = &detail(seen)->lock;
	struct value callers = record_bytes(seen->record, seen->fields[0]);

	if (is_asleep(task->wait.state) && !task->wait.is_inferred) {
		site_set_stack(task, stack_of_record(seen->why, callers));
		if (task->wait.site.lock && task->wait.site.lock == lock->lock)
			lock->stack = task->wait.site.stack;
	} else if (lock->kind == WAIT_KERNEL_LOCK && !lock->stack) {
		lock->stack = stack_of_record(seen->why, callers);
	}
}

/* ---- Locks ---- */

static void wait_for_lock(struct task_detail *waiter, enum wait_kind kind, const char *noun,
                          uint64_t object, uint64_t key)
{
	/* A mutex begins again after each sleep, and is still in the same place. */
	const struct call_stack *stack = waiter->lock.lock == key ? waiter->lock.stack : NULL;

	waiter->lock = (struct wait_site){ .stack = stack,
		                           .kind = kind,
		                           .noun = noun,
		                           .object = object,
		                           .lock = key,
		                           .is_untimed = true };
	waiter->range = (struct lock_range){ 0 };
}

static void note_contention(const struct sighting *seen)
{
	uint64_t address = integer(seen, 0), flags = integer(seen, 1);
	bool is_mutex = flags & LOCK_FLAG_MUTEX;

	/* mmap_lock's own events come first, and they name the holder. */
	if (detail(seen)->lock.kind != WAIT_KERNEL_LOCK && (is_mutex || !(flags & LOCK_FLAG_SPIN)))
		wait_for_lock(detail(seen), WAIT_KERNEL_LOCK,
		              is_mutex ? "the mutex at" : "the kernel lock at", address, address);
}

static void note_contention_end(const struct sighting *seen)
{
	if (detail(seen)->lock.lock == integer(seen, 0))
		detail(seen)->lock = (struct wait_site){ 0 };
}

static void note_mmap_wait(const struct sighting *seen)
{
	wait_for_lock(detail(seen), WAIT_KERNEL_LOCK, "the mmap_lock of mm", integer(seen, 0),
	              integer(seen, 0));
}

static void note_mmap_taken(const struct sighting *seen)
{
	note_contention_end(seen);
	if (integer(seen, 2))
		lock_take(seen->why, integer(seen, 0), seen->task->is.pid,
		          &(struct lock_range){ .is_shared = !integer(seen, 1) });
}

static void note_mmap_released(const struct sighting *seen)
{
	lock_release(seen->why, integer(seen, 0), seen->record->pid, (struct lock_range){ 0 });
}

static void note_file_lock(const struct sighting *seen)
{
	bool is_posix = starts_with(seen->record->event->name, "posix");
	uint64_t inode = integer(seen, 0), type = integer(seen, 2), result = integer(seen, 5);
	uint64_t key = scatter(integer(seen, 1) << 1 | is_posix) ^ inode;
	struct lock_range range = { integer(seen, 3), integer(seen, 4), type == FILE_READ_LOCK };

	detail(seen)->call.lock = 0; /* these events say more than the system call does */
	if (result == FILE_LOCK_DEFERRED) {
		wait_for_lock(detail(seen), WAIT_FILE_LOCK,
		              is_posix ? "a POSIX lock on inode" : "a lock on inode", inode, key);
		detail(seen)->range = range;
	} else if (!result && type == FILE_UNLOCK) {
		lock_release(seen->why, key, seen->task->is.pid, range);
	} else if (!result) {
		lock_take(seen->why, key, seen->task->is.pid, &range);
	}
}

/* A task that waits for a lock with priority inheritance boosts its holder first. */
static void note_boost(const struct sighting *seen)
{
	struct task_detail *waiter = detail(seen);
	struct wait_site *site = waiter->lock.kind ? &waiter->lock : &waiter->call;

	if (is_lock(site->kind) && !site->target && seen->record->pid != (int32_t)integer(seen, 0))
		site->target = (int32_t)integer(seen, 0);
}

/* ---- What is done to tasks ---- */

static void note_signal(const struct sighting *seen)
{
	/* Those that kill or stop. Their numbers differ only on Alpha, MIPS, PA-RISC and SPARC. */
	static const char *const names[] = { [4] = "ILL",
		                             [6] = "ABRT",
		                             "BUS",
		                             "FPE",
		                             "KILL",
		                             [11] = "SEGV",
		                             [FIRST_STOP_SIGNAL] = "STOP",
		                             "TSTP",
		                             "TTIN",
		                             "TTOU" };
	uint64_t number = integer(seen, 0);
	struct watched_task *target;
	char comm[COMM_SIZE];

	record_copy_comm(seen->record, seen->fields[2], comm);
	if (number >= ARRAY_SIZE(names) || !names[number] || integer(seen, 3) == SIGNAL_IGNORED ||
	    !(target = watched_get(seen->why, (int32_t)integer(seen, 1), comm)))
		return;
	struct notable *notable =
		target == seen->task || !seen->task->is.pid
			? notable_add(seen->why, BEARS_ON_TARGET, target, "got SIG%s",
	                              names[number])
			: notable_add(seen->why, BEARS_ON_TARGET, seen->task, "sent SIG%s to %s-%d",
	                              names[number], comm, target->is.pid);

	notable->target = target->is.pid;
	edit_detail(seen->why, target)->signaller = seen->task->is.pid;
	edit_detail(seen->why, target)->kill_time = number < FIRST_STOP_SIGNAL ? seen->why->now : 0;
}

static void note_oom_victim(const struct sighting *seen)
{
	struct named_task victim = { (int32_t)integer(seen, 0), UNKNOWN_COMM };
	const char *comm = facts_task_name(seen->why->facts, victim.pid);

	if (comm)
		memcpy(victim.comm, comm, COMM_SIZE);
	report_oom_kill(seen->why, victim, seen->why->now);
}

static void note_cgroup_freeze(const struct sighting *seen)
{
	struct view path = string(seen, 0);

	notable_add(seen->why, BEARS_ON_FROZEN, seen->task, "froze the cgroup %.*s", (int)path.size,
	            path.data)
		->period.last = UINT64_MAX;
	seen->why->freezer = seen->record->pid;
	seen->why->freeze_time = seen->why->now;
}

/* The last of a cgroup's tasks to freeze records that the cgroup is frozen. */
static void note_cgroup_frozen(const struct sighting *seen)
{
	if (integer(seen, 0) && seen->record->pid != seen->why->freezer)
		seen->task->is_freezing = true;
}

static void note_cgroup_attach(const struct sighting *seen)
{
	struct view path = string(seen, 1);
	int32_t pid = (int32_t)integer(seen, 0);

	notable_add(seen->why, BEARS_ON_TARGET, seen->task, "moved task %d to the cgroup %.*s", pid,
	            (int)path.size, path.data)
		->target = pid;
}

static void note_message(const struct sighting *seen)
{
	if (!seen->why->log.has_log)
		report_note_message(seen->why, seen->why->now, string(seen, 0));
}

/* Fields are integers, but for strings, marked '$', and arrays, marked '@'. */
static const struct {
	const char *system, *names;
	sighting_fn *note;
	const char *fields;
} record_rules[] = {
	{ "sched", "sched_switch", note_switch, "" },
	{ "sched", "sched_waking", note_waking, "" },
	{ "sched", "sched_wakeup_new", note_fork, "pid" },
	{ "sched", "sched_process_fork", note_fork, "child_pid" },
	{ "task", "task_newtask", note_new_task, "pid clone_flags" },
	{ "sched", "sched_process_exec", note_exec, "" },
	{ "ftrace", "kernel_stack", note_stack, "@caller" },
	{ "lock", "contention_begin", note_contention, "lock_addr flags" },
	{ "lock", "contention_end", note_contention_end, "lock_addr" },
	{ "mmap_lock", "mmap_lock_start_locking", note_mmap_wait, "mm" },
	{ "mmap_lock", "mmap_lock_acquire_returned", note_mmap_taken, "mm write success" },
	{ "mmap_lock", "mmap_lock_released", note_mmap_released, "mm" },
	{ "filelock", "flock_lock_inode posix_lock_inode", note_file_lock,
	  "i_ino s_dev type fl_start fl_end ret" },
	{ "filelock", "flock_lock_inode posix_lock_inode", note_file_lock,
	  "i_ino s_dev fl_type fl_start fl_end ret" },
	{ "sched", "sched_pi_setprio", note_boost, "pid" },
	{ "signal", "signal_generate", note_signal, "sig pid $comm result" },
	{ "oom", "mark_victim", note_oom_victim, "pid" },
	{ "cgroup", "cgroup_freeze", note_cgroup_freeze, "$path" },
	{ "cgroup", "cgroup_notify_frozen", note_cgroup_frozen, "val" },
	{ "cgroup", "cgroup_attach_task", note_cgroup_attach, "pid $dst_path" },
	{ "printk", "console", note_message, "$msg" },
};

static bool bind_fields(struct record_rule *rule, const struct ftd_event *event, struct view list)
{
	struct view name;

	for (size_t i = 0; take_until(&list, ' ', &name); i++) {
		enum ftd_field_kind kind = take_prefix(&name, "$")   ? FTD_FIELD_STRING
		                           : take_prefix(&name, "@") ? FTD_FIELD_ARRAY
		                                                     : FTD_FIELD_INTEGER;

		rule->fields[i] = layout_find(event_layout(event), name);
		if (!rule->fields[i] || rule->fields[i]->kind != kind)
			return false;
	}
	return true;
}

static void bind_rule(struct record_rule *rule, const struct ftd_event *event)
{
	rule->is_bound = true;
	for (size_t i = 0; i < ARRAY_SIZE(record_rules) && !rule->note; i++) {
		if (equal(record_rules[i].system, event->system) &&
		    matches_any(record_rules[i].names, event->name) &&
		    bind_fields(rule, event, view_of(record_rules[i].fields)))
			rule->note = record_rules[i].note;
	}
}

bool records_init(struct why *why)
{
	why->rules = calloc(why->model->capture->catalog->count + 1, sizeof(*why->rules));
	return why->rules;
}

void records_note(struct why *why, const struct ftd_record *record)
{
	struct record_rule *rule = &why->rules[record->event->index];

	if (UNLIKELY(!rule->is_bound))
		bind_rule(rule, record->event);
	if (!rule->note)
		return;
	struct watched_task *task = watched_get(why, record->pid, record->comm);

	rule->note(&(struct sighting){ why, record, task ? task : &why->idle, rule->fields });
}
