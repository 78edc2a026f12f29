/* Where a task waits, and what for, as its system call and that call's arguments tell. */
#include <errno.h>

#include "analysis/why/analysis.h"
#include "kernel/syscalls.h"

#define CALL_ARGUMENTS 6
#define UNNAMED_CALL "syscall " /* as the engine calls one */
#define SMALL_ARGUMENT 1024
#define SIGNS_IN_A_ROW 3

/* The kernel's own values, which are the same on every architecture that has the call. */
enum {
	FUTEX_COMMAND = 0x7f,
	FUTEX_PRIVATE = 0x80,
	FUTEX_PLAIN_WAIT = 0,
	FUTEX_PLAIN_WAKE = 1,
	FUTEX_PI_LOCK = 6,
	FUTEX_PI_UNLOCK = 7,
	FUTEX_BITSET_WAIT = 9,
	FUTEX_PI_LOCK2 = 13,
	FUTEX_OWNER = 0x3fffffff,
	FUTEX_CONTENDED = 2, /* the C libraries' value; a read-write lock also uses 3 */
	FLOCK_UNLOCK = 8,
	FCNTL_WAIT = 7,
	FCNTL_WAIT64 = 14,
	FCNTL_OPEN_FILE_WAIT = 38,
	IOCTL_FREEZE = 0x5877,
	IOCTL_THAW = 0x5878,
	IOCTL_DM_SUSPEND = 0xfd06,
	FIRST_RESTART_ERROR = 512,
	LAST_RESTART_ERROR = 516,
};

/* The key of all file locks, where no event says which file is meant. */
#define ANY_FILE_LOCK 1

/* What is to be read from a call's arguments. */
enum call_role {
	CALL_PLAIN,
	CALL_FUTEX,
	CALL_FLOCK,
	CALL_FCNTL,
	CALL_WAIT4,
	CALL_CLONE,
	CALL_SHARING_CLONE, /* clone3's flags are behind a pointer, but C libraries share with it */
	CALL_IOCTL,
};

static const struct call_rule {
	const char *patterns;
	enum wait_kind kind;
	bool is_untimed;
	enum call_role role;
} call_rules[] = {
	{ "*nanosleep* pause rt_sigsuspend accept*", WAIT_IDLE, false, CALL_PLAIN },
	{ "poll ppoll* *select* epoll_*wait* rt_sigtimedwait*", WAIT_POLL, false, CALL_PLAIN },
	{ "read readv recv* splice msgrcv semop", WAIT_RECEIVE, true, CALL_PLAIN },
	{ "semtimedop* mq_timed* io_uring_enter", WAIT_RECEIVE, false, CALL_PLAIN },
	{ "write writev send* connect msgsnd", WAIT_SEND, true, CALL_PLAIN },
	{ "futex futex_time*", WAIT_CONDITION, false, CALL_FUTEX },
	{ "flock", WAIT_UNKNOWN, true, CALL_FLOCK },
	{ "fcntl*", WAIT_UNKNOWN, true, CALL_FCNTL },
	{ "wait4 waitpid", WAIT_CHILD, true, CALL_WAIT4 },
	{ "waitid", WAIT_CHILD, true, CALL_PLAIN },
	{ "clone", WAIT_UNKNOWN, false, CALL_CLONE },
	{ "clone3 vfork", WAIT_UNKNOWN, false, CALL_SHARING_CLONE },
	{ "ioctl", WAIT_UNKNOWN, false, CALL_IOCTL },
};

static void enter_futex(struct why *why, struct watched_task *task, const uint64_t *arguments)
{
	struct wait_site *site = &edit_detail(why, task)->call;
	uint64_t command = arguments[1] & FUTEX_COMMAND;
	bool is_private = arguments[1] & FUTEX_PRIVATE;
	uint32_t value = (uint32_t)arguments[2], owner = value & FUTEX_OWNER;
	const struct watched_task *named = is_private ? NULL : watched_find(why, (int32_t)owner);
	uint64_t key = arguments[0] ^ scatter(is_private ? (uint32_t)task->process : 0);

	site->noun = "the futex at";
	site->is_untimed = !arguments[3];
	if (command == FUTEX_PLAIN_WAKE || command == FUTEX_PI_UNLOCK) {
		lock_take(why, key, task->is.pid, NULL);
	} else if (command == FUTEX_PI_LOCK || command == FUTEX_PI_LOCK2) {
		site->kind = WAIT_FUTEX_LOCK;
	} else if (command != FUTEX_PLAIN_WAIT && command != FUTEX_BITSET_WAIT) {
		return;
	} else if (named && !named->is_kernel_thread && owner > FUTEX_CONTENDED + 1) {
		/* A robust mutex has its owner and a flag; pthread_join has a bare pid. */
		site->kind = value == owner ? WAIT_CHILD : WAIT_FUTEX_LOCK;
		site->target = (int32_t)owner;
	} else if (lock_note_futex(why, key, (value & ~1U) == FUTEX_CONTENDED)) {
		site->kind = WAIT_FUTEX_LOCK;
		site->may_be_condition = command != FUTEX_PLAIN_WAIT || value != FUTEX_CONTENDED;
	}
	if (site->kind == WAIT_FUTEX_LOCK)
		site->lock = key;
}

/* By type and number, since the bits for direction and size differ among architectures. */
static void enter_ioctl(struct why *why, struct watched_task *task, uint16_t command)
{
	if (command == IOCTL_FREEZE || command == IOCTL_DM_SUSPEND) {
		struct notable *notable =
			notable_add(why, BEARS_ON_BLOCKED, task, "called ioctl %s",
		                    command == IOCTL_FREEZE ? "FIFREEZE" : "DM_DEV_SUSPEND");

		notable->period.last = UINT64_MAX;
	}
	for (size_t i = 0; command == IOCTL_THAW && i < KEPT_NOTABLES; i++) {
		if (ends_with(why->notables[i].what, "FIFREEZE"))
			why->notables[i].period.last = MIN(why->notables[i].period.last, why->now);
	}
}

static void enter_call(struct why *why, struct watched_task *task, enum call_role role,
                       const uint64_t *arguments)
{
	struct wait_site *site = &edit_detail(why, task)->call;
	uint32_t command = (uint32_t)arguments[1];
	bool locks_range =
		role == CALL_FCNTL && (command == FCNTL_WAIT || command == FCNTL_WAIT64 ||
	                               command == FCNTL_OPEN_FILE_WAIT);

	if (site->kind == WAIT_SEND) {
		history_note_sending(why, task);
	} else if (role == CALL_FUTEX) {
		enter_futex(why, task, arguments);
	} else if (role == CALL_FLOCK && command & FLOCK_UNLOCK) {
		lock_release(why, ANY_FILE_LOCK, task->is.pid, (struct lock_range){ 0 });
	} else if (role == CALL_FLOCK || locks_range) {
		site->kind = WAIT_FILE_LOCK;
		site->noun = locks_range ? "a POSIX lock on descriptor" : "a lock on descriptor";
		site->lock = ANY_FILE_LOCK;
	} else if (role == CALL_WAIT4) {
		site->target = MAX((int32_t)arguments[0], 0);
	} else if (role == CALL_CLONE || role == CALL_SHARING_CLONE) {
		/* s390 has the flags second. */
		uint64_t flags = arguments[starts_with(why->facts->architecture, "s390")];

		task->is_forking = true;
		task->shares_memory = role == CALL_SHARING_CLONE || flags & CLONE_SHARES_MEMORY;
	} else if (role == CALL_IOCTL) {
		enter_ioctl(why, task, (uint16_t)command);
	}
}

/* A raw record has an array of them, and a named one a field for each. */
static void read_arguments(const struct ftd_record *record, uint64_t *arguments)
{
	const struct layout *layout = event_layout(record->event);
	const struct ftd_field *field = layout->fields + layout->common_count;
	const struct ftd_field *last = layout->fields + layout->count - 1;
	size_t count = 0;

	if (record->event->class != EVENT_SYSCALL_ENTER && last->kind == FTD_FIELD_ARRAY) {
		struct value array = record_bytes(record, last);

		for (; count < MIN(CALL_ARGUMENTS, array.size / last->element.size); count++)
			arguments[count] = field_element(last, array, count);
		return;
	}
	field += field <= last && ends_with(field->name, "nr") && field->size == sizeof(int32_t);
	for (; field <= last && count < CALL_ARGUMENTS && field->kind == FTD_FIELD_INTEGER; field++)
		arguments[count++] = record_integer(record, field);
}

/*
 * Text has only the numbers of raw calls, and may not say whose they are. The arguments of a few
 * common calls tell the two usual architectures apart.
 */
static void guess_architecture(struct why *why, uint64_t number, const uint64_t *arguments)
{
	static const struct {
		const char *architecture;
		uint8_t number, small, pointer; /* the last two are places among the arguments */
	} signs[] = {
		/* read, write, futex and clock_nanosleep */
		{ "x86_64", 0, 0, 1 },   { "x86_64", 1, 0, 1 },    { "x86_64", 202, 1, 0 },
		{ "x86_64", 230, 1, 2 }, { "aarch64", 63, 0, 1 },  { "aarch64", 64, 0, 1 },
		{ "aarch64", 98, 1, 0 }, { "aarch64", 115, 1, 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (signs[i].number != number || arguments[signs[i].small] >= SMALL_ARGUMENT ||
		    arguments[signs[i].pointer] <= UINT16_MAX)
			continue;
		why->signs_seen =
			why->likely_architecture == signs[i].architecture ? why->signs_seen + 1 : 1;
		why->likely_architecture = signs[i].architecture;
	}
	if (why->signs_seen == SIGNS_IN_A_ROW) {
		why->diagnosis.has_guessed_calls = true;
		map_free(&why->calls);
	}
}

struct known_call {
	uint64_t key; /* the address of its span's name */
	const char *name;
	const struct call_rule *rule; /* may be NULL */
};

static struct known_call look_up_call(struct why *why, const struct ftd_span *span)
{
	struct known_call *known =
		allocated(why, map_add(&why->calls, (uintptr_t)span->name, sizeof(*known)));

	if (!known || LIKELY(known->name))
		return known ? *known : (struct known_call){ .name = span->name };
	if (why->diagnosis.has_guessed_calls && starts_with(span->name, UNNAMED_CALL))
		known->name =
			syscall_name(why->likely_architecture, sizeof(uint64_t), (int64_t)span->id);
	known->name = known->name ? known->name : span->name;
	for (size_t i = 0; i < ARRAY_SIZE(call_rules); i++) {
		if (matches_any(call_rules[i].patterns, known->name))
			known->rule = &call_rules[i];
	}
	return *known;
}

void site_enter_call(struct why *why, const struct ftd_span *span, const struct ftd_record *record)
{
	struct watched_task *task = watched_get(why, span->pid, span->comm);
	uint64_t arguments[CALL_ARGUMENTS] = { 0 };

	if (UNLIKELY(!*why->facts->architecture) && !why->diagnosis.has_guessed_calls &&
	    starts_with(span->name, UNNAMED_CALL)) {
		read_arguments(record, arguments);
		guess_architecture(why, span->id, arguments);
	}
	struct known_call call = look_up_call(why, span);
	struct wait_site *site = task ? &edit_detail(why, task)->call : NULL;

	/* A call may be traced both by name and raw. */
	if (!site ||
	    (site->call && (equal(site->call, call.name) || starts_with(call.name, UNNAMED_CALL))))
		return;
	*site = (struct wait_site){ .call = call.name, .call_time = span->start };
	task->is_forking = task->shares_memory = task->is_freezing = false;
	if (!call.rule)
		return;
	read_arguments(record, arguments);
	site->kind = call.rule->kind;
	site->is_untimed = call.rule->is_untimed;
	site->object =
		call.rule->kind == WAIT_IDLE || call.rule->kind == WAIT_POLL ? 0 : arguments[0];
	enter_call(why, task, call.rule->role, arguments);
}

/* Healthy programs get these all the time. */
static bool is_routine_error(int64_t error)
{
	return error == EAGAIN || error == EINTR || error == ETIMEDOUT || error == ECHILD ||
	       error == ENOTTY || error == EINPROGRESS || error >= FIRST_RESTART_ERROR;
}

static void note_result(const struct why *why, struct task_detail *detail, int64_t result)
{
	struct call_failure *failure = &detail->failure;
	bool is_same_call = failure->call == detail->call.call;

	if (result >= 0 || result < -INT16_MAX || is_routine_error(-result)) {
		failure->count = is_same_call ? 0 : failure->count;
		return;
	}
	if (!is_same_call || failure->error != -result)
		*failure =
			(struct call_failure){ .call = detail->call.call, .error = (int)-result };
	failure->count++;
	failure->last_time = why->now;
}

/* In a pid namespace, the result is no pid of the trace's, so an older task is left alone. */
static void note_child(struct why *why, struct watched_task *task, int32_t pid)
{
	const struct watched_task *child = watched_find(why, pid);

	if (!child || (!child->wait.has_exited && child->born >= detail_of(task)->call.call_time))
		watched_set_parent(why, task, pid);
}

void site_leave_call(struct why *why, const struct ftd_span *span)
{
	struct watched_task *task = watched_find(why, span->pid);

	if (!task)
		return;
	struct task_detail *detail = edit_detail(why, task);

	if (span->fate == FTD_SPAN_WHOLE && detail->call.call) {
		note_result(why, detail, span->result);
		if (UNLIKELY(task->is_forking) && span->result > 0)
			note_child(why, task, (int32_t)span->result);
		if (detail->call.lock == ANY_FILE_LOCK && !span->result)
			lock_take(why, ANY_FILE_LOCK, span->pid, NULL);
	}
	/* A call that is broken off with no signal to handle was broken off by the freezer. */
	task->is_freezing |=
		span->result <= -FIRST_RESTART_ERROR && span->result >= -LAST_RESTART_ERROR;

	detail->call = (struct wait_site){ 0 };
	detail->lock.kind = WAIT_UNKNOWN;
}
