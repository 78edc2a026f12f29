/* The records that begin and end no span, but say who holds a lock, or what was done to a task. */
#include <sched.h>

#include "analysis/why/analysis.h"

enum {
	FILE_READ_LOCK = 0,
	FILE_UNLOCK = 2,
	FILE_LOCK_DEFERRED = 1,

	SIGNAL_IGNORED = 1,
	FIRST_STOP_SIGNAL = 19,
};

/* A record, with its task, and its values of the fields that its rule names. */
struct watched_hit {
	struct why *why;
	const struct ftd_record *record;
	struct watched_task *task;       /* for an idle one, a stand-in with pid 0 */
	uint64_t numbers[RECORD_FIELDS]; /* in the rule's order */
	struct view bytes;               /* of its one string or array */
};

/* ---- Tasks ---- */

static void note_fork(const struct watched_hit *hit)
{
	watched_set_parent(hit->why, hit->task, (int32_t)hit->numbers[0]);
}

static void note_new_task(const struct watched_hit *hit)
{
	note_fork(hit);
	struct watched_task *child = watched_find(hit->why, (int32_t)hit->numbers[0]);

	if (child && !(hit->numbers[1] & CLONE_VM))
		child->process = child->is.pid;
}

static void note_exec(const struct watched_hit *hit)
{
	hit->task->process = hit->task->is.pid;
}

/* The stack of a task that is off its CPU is that of its switch. */
static void note_stack(const struct watched_hit *hit)
{
	struct watched_task *task = hit->task;

	if (is_asleep(task->wait.state) && !task->wait.is_inferred) {
		site_set_stack(task, stack_of_record(hit->why, hit->bytes));
		if (task->wait.site.lock && task->wait.site.lock == task->lock.lock)
			task->lock.stack = task->wait.site.stack;
	} else if (task->lock.kind == WAIT_KERNEL_LOCK && !task->lock.stack) {
		task->lock.stack = stack_of_record(hit->why, hit->bytes);
	}
}

/* ---- Locks. Each event's first field is the lock's address, or its inode. ---- */

static void wait_for_lock(const struct watched_hit *hit, enum wait_kind kind, const char *noun,
                          uint64_t key)
{
	struct wait_site *site = &hit->task->lock;
	/* A mutex begins again after each sleep, and is still in the same place. */
	const struct call_stack *stack = site->lock == key ? site->stack : NULL;

	*site = (struct wait_site){ kind,         .is_untimed = true,        .stack = stack,
		                    .noun = noun, .object = hit->numbers[0], .lock = key };
	hit->task->range = (struct lock_range){ 0 };
}

static void note_contention(const struct watched_hit *hit)
{
	bool is_mutex = hit->numbers[1] & LOCK_IS_MUTEX, spins = hit->numbers[1] & LOCK_SPINS;

	/* mmap_lock's own events come first, and they name the holder. */
	if (hit->task->lock.kind != WAIT_KERNEL_LOCK && (is_mutex || !spins))
		wait_for_lock(hit, WAIT_KERNEL_LOCK,
		              is_mutex ? "the mutex at" : "the kernel lock at", hit->numbers[0]);
}

static void note_mmap_wait(const struct watched_hit *hit)
{
	wait_for_lock(hit, WAIT_KERNEL_LOCK, "the mmap_lock of mm", hit->numbers[0]);
}

/* Only mmap_lock's event says that the lock was taken, and how. */
static void note_wait_end(const struct watched_hit *hit)
{
	uint64_t address = hit->numbers[0], is_write = hit->numbers[1], is_taken = hit->numbers[2];

	if (hit->task->lock.lock == address)
		hit->task->lock = (struct wait_site){ 0 };
	if (is_taken)
		lock_take(hit->why, address, hit->task->is.pid,
		          &(struct lock_range){ .is_shared = !is_write });
}

static void note_mmap_released(const struct watched_hit *hit)
{
	lock_release(hit->why, hit->numbers[0], hit->record->pid, (struct lock_range){ 0 });
}

static void note_file_lock(const struct watched_hit *hit)
{
	bool is_posix = starts_with(hit->record->event->name, "posix");
	uint64_t type = hit->numbers[2], result = hit->numbers[5];
	uint64_t key = scatter(hit->numbers[1] << 1 | is_posix) ^ hit->numbers[0];
	struct lock_range range = { hit->numbers[3], hit->numbers[4], type == FILE_READ_LOCK };

	hit->task->call.lock = 0; /* these events say more than the system call does */
	if (result == FILE_LOCK_DEFERRED) {
		wait_for_lock(hit, WAIT_FILE_LOCK,
		              is_posix ? "a POSIX lock on inode" : "a lock on inode", key);
		hit->task->range = range;
	} else if (!result && type == FILE_UNLOCK) {
		lock_release(hit->why, key, hit->task->is.pid, range);
	} else if (!result) {
		lock_take(hit->why, key, hit->task->is.pid, &range);
	}
}

/* ---- What is done to a task, whose pid is each event's first field ---- */

/* A task that waits for a lock with priority inheritance boosts its holder first. */
static void note_boost(const struct watched_hit *hit)
{
	struct wait_site *site = hit->task->lock.kind ? &hit->task->lock : &hit->task->call;

	if (is_lock(site->kind) && !site->target && hit->record->pid != (int32_t)hit->numbers[0])
		site->target = (int32_t)hit->numbers[0];
}

static void note_signal(const struct watched_hit *hit)
{
	/* Those that kill or stop. Their numbers differ only on Alpha, MIPS, PA-RISC and SPARC. */
	static const char *const names[] = {
		[4] = "ILL",   [6] = "ABRT",  [7] = "BUS",   [8] = "FPE",   [9] = "KILL",
		[11] = "SEGV", [19] = "STOP", [20] = "TSTP", [21] = "TTIN", [22] = "TTOU",
	};
	uint64_t number = hit->numbers[1];
	char comm[COMM_SIZE];

	if (number >= ARRAY_SIZE(names) || !names[number] || hit->numbers[2] == SIGNAL_IGNORED)
		return;
	copy_comm(comm, hit->bytes);
	struct watched_task *target = watched_get(hit->why, (int32_t)hit->numbers[0], comm);
	struct notable *notable;

	if (!target)
		return;
	if (target == hit->task || !hit->task->is.pid)
		notable =
			notable_add(hit->why, BEARS_ON_TARGET, target, "got SIG%s", names[number]);
	else
		notable = notable_add(hit->why, BEARS_ON_TARGET, hit->task, "sent SIG%s to %s-%d",
		                      names[number], comm, target->is.pid);
	notable->target = target->is.pid;
	target->signaller = hit->task->is.pid;
	target->kill_time = number < FIRST_STOP_SIGNAL ? hit->why->now : 0;
}

static void note_oom_victim(const struct watched_hit *hit)
{
	static const char unknown[COMM_SIZE] = UNKNOWN_COMM;
	int32_t pid = (int32_t)hit->numbers[0];
	const char *comm = facts_task_name(hit->why->facts, pid);

	report_oom_kill(hit->why, pid, comm ? comm : unknown, hit->why->now);
}

static void note_cgroup_attach(const struct watched_hit *hit)
{
	notable_add(hit->why, BEARS_ON_TARGET, hit->task, "moved task %d to the cgroup %.*s",
	            (int32_t)hit->numbers[0], (int)hit->bytes.size, hit->bytes.data)
		->target = (int32_t)hit->numbers[0];
}

/* ---- The freezer, and the log ---- */

static void note_cgroup_freeze(const struct watched_hit *hit)
{
	notable_add(hit->why, BEARS_ON_FROZEN, hit->task, "froze the cgroup %.*s",
	            (int)hit->bytes.size, hit->bytes.data)
		->period.last = UINT64_MAX;
	hit->why->freezer = hit->record->pid;
	hit->why->freeze_time = hit->why->now;
}

/* The last of a cgroup's tasks to freeze records that the cgroup is frozen. */
static void note_cgroup_frozen(const struct watched_hit *hit)
{
	hit->task->is_freezing |= hit->numbers[0] && hit->record->pid != hit->why->freezer;
}

static void note_message(const struct watched_hit *hit)
{
	if (!hit->why->has_log)
		report_note_message(hit->why, hit->why->now, hit->bytes);
}

/* Fields are integers, but for strings, marked '$', and arrays, marked '@'. */
static const struct {
	const char *system, *names;
	void (*note)(const struct watched_hit *hit);
	const char *fields;
} record_rules[] = {
	{ "sched", "sched_wakeup_new", note_fork, "pid" },
	{ "sched", "sched_process_fork", note_fork, "child_pid" },
	{ "task", "task_newtask", note_new_task, "pid clone_flags" },
	{ "sched", "sched_process_exec", note_exec, "" },
	{ "ftrace", "kernel_stack", note_stack, "@caller" },
	{ "lock", "contention_begin", note_contention, "lock_addr flags" },
	{ "lock", "contention_end", note_wait_end, "lock_addr" },
	{ "mmap_lock", "mmap_lock_start_locking", note_mmap_wait, "mm" },
	{ "mmap_lock", "mmap_lock_acquire_returned", note_wait_end, "mm write success" },
	{ "mmap_lock", "mmap_lock_released", note_mmap_released, "mm" },
	{ "filelock", "*_lock_inode", note_file_lock, "i_ino s_dev type fl_start fl_end ret" },
	{ "filelock", "*_lock_inode", note_file_lock, "i_ino s_dev fl_type fl_start fl_end ret" },
	{ "sched", "sched_pi_setprio", note_boost, "pid" },
	{ "signal", "signal_generate", note_signal, "pid sig result $comm" },
	{ "oom", "mark_victim", note_oom_victim, "pid" },
	{ "cgroup", "cgroup_attach_task", note_cgroup_attach, "pid $dst_path" },
	{ "cgroup", "cgroup_freeze", note_cgroup_freeze, "$path" },
	{ "cgroup", "cgroup_notify_frozen", note_cgroup_frozen, "val" },
	{ "printk", "console", note_message, "$msg" },
};

static bool bind_fields(struct record_rule *rule, const struct ftd_event *event, struct view list)
{
	struct view name;

	for (rule->count = 0; take_until(&list, ' ', &name); rule->count++) {
		enum ftd_field_kind kind = take_prefix(&name, "$")   ? FTD_FIELD_STRING
		                           : take_prefix(&name, "@") ? FTD_FIELD_ARRAY
		                                                     : FTD_FIELD_INTEGER;
		const struct ftd_field *field = layout_find(event_layout(event), name);

		if (!field || field->kind != kind)
			return false;
		rule->fields[rule->count] = field;
	}
	return true;
}

static void bind_rule(struct why *why, struct record_rule *rule, const struct ftd_event *event)
{
	rule->is_bound = true;
	why->has_wakings |= equal(event->name, "sched_waking");
	for (size_t i = 0; !rule->note && i < ARRAY_SIZE(record_rules); i++) {
		if (equal(record_rules[i].system, event->system) &&
		    matches_any(record_rules[i].names, event->name) &&
		    bind_fields(rule, event, view_of(record_rules[i].fields)))
			rule->note = record_rules[i].note;
	}
}

void records_note(struct why *why, const struct ftd_record *record)
{
	struct record_rule *rule = &why->rules[record->event->index];

	if (UNLIKELY(!rule->is_bound))
		bind_rule(why, rule, record->event);
	if (!rule->note)
		return;
	struct watched_task *task = watched_get(why, record->pid, record->comm);
	struct watched_hit hit = { why, record, .task = task ? task : &why->idle };

	for (size_t i = 0; i < rule->count; i++) {
		const struct ftd_field *field = rule->fields[i];

		if (field->kind == FTD_FIELD_INTEGER) {
			hit.numbers[i] = record_integer(record, field);
			continue;
		}
		struct value value = record_bytes(record, field);

		hit.bytes = field->kind == FTD_FIELD_STRING
		                    ? value_string(value)
		                    : (struct view){ (const char *)value.bytes, value.size };
	}
	rule->note(&hit);
}
