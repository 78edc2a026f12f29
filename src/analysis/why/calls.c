/* Where a task waits, and what for, as its system call and that call's arguments tell. */
#include <errno.h>
#include <stdio.h>

#include "analysis/why/analysis.h"

#define CALL_ARGUMENTS 6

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
	CLONE_SHARES_MEMORY = 0x100,
	FIRST_RESTART_ERROR = 512,
	LAST_RESTART_ERROR = 516,
};

/* The key of all file locks, where no event says which file is meant. */
#define ANY_FILE_LOCK 1

typedef void call_fn(struct why *why, struct watched_task *task, const uint64_t *arguments);

static bool is_user_task(const struct why *why, uint64_t pid)
{
	const struct watched_task *task = watched_find(why, (int32_t)pid);

	return task && !task->is_kernel_thread;
}

static void enter_futex(struct why *why, struct watched_task *task, const uint64_t *arguments)
{
	struct wait_site *site = &task->call;
	uint64_t command = arguments[1] & FUTEX_COMMAND;
	bool is_private = arguments[1] & FUTEX_PRIVATE;
	uint32_t value = (uint32_t)arguments[2], owner = value & FUTEX_OWNER;
	uint64_t key = arguments[0] ^ scatter(is_private ? (uint32_t)task->process : 0);

	site->noun = "the futex at";
	site->is_untimed = !arguments[3];
	if (command == FUTEX_PLAIN_WAKE || command == FUTEX_PI_UNLOCK) {
		lock_take(why, key, task->is.pid, BASIS_LAST_TAKER, (struct lock_range){ 0 });
	} else if (command == FUTEX_PI_LOCK || command == FUTEX_PI_LOCK2) {
		site->kind = WAIT_FUTEX_LOCK;
	} else if (command != FUTEX_PLAIN_WAIT && command != FUTEX_BITSET_WAIT) {
		return;
	} else if (!is_private && is_user_task(why, owner) && owner > FUTEX_CONTENDED + 1) {
		/* A robust mutex holds its owner and a flag, and pthread_join waits for a bare pid.
		 */
		site->kind = value == owner ? WAIT_CHILD : WAIT_FUTEX_LOCK;
		site->target = (int32_t)owner;
	} else if (lock_note_futex(why, key, (value & ~1U) == FUTEX_CONTENDED)) {
		site->kind = WAIT_FUTEX_LOCK;
		site->may_be_condition = command != FUTEX_PLAIN_WAIT || value != FUTEX_CONTENDED;
	}
	if (site->kind == WAIT_FUTEX_LOCK)
		site->lock = key;
}

static void wait_for_file_lock(struct watched_task *task, const char *noun)
{
	task->call.kind = WAIT_FILE_LOCK;
	task->call.noun = noun;
	task->call.lock = ANY_FILE_LOCK;
}

static void enter_flock(struct why *why, struct watched_task *task, const uint64_t *arguments)
{
	if (arguments[1] & FLOCK_UNLOCK)
		lock_release(why, ANY_FILE_LOCK, task->is.pid, (struct lock_range){ 0 });
	else
		wait_for_file_lock(task, "a lock on file descriptor");
}

static void enter_fcntl(struct why *why, struct watched_task *task, const uint64_t *arguments)
{
	uint32_t command = (uint32_t)arguments[1];

	(void)why;
	if (command == FCNTL_WAIT || command == FCNTL_WAIT64 || command == FCNTL_OPEN_FILE_WAIT)
		wait_for_file_lock(task, "a POSIX lock on file descriptor");
}

static void enter_send(struct why *why, struct watched_task *task, const uint64_t *arguments)
{
	(void)arguments;
	history_note_sending(why, task);
}

static void enter_wait4(struct why *why, struct watched_task *task, const uint64_t *arguments)
{
	(void)why;
	task->call.target = MAX((int32_t)arguments[0], 0);
}

static void enter_clone(struct why *why, struct watched_task *task, const uint64_t *arguments)
{
	task->is_forking = true;
	/* s390 has the flags second. */
	task->shares_memory =
		arguments[starts_with(why->facts->architecture, "s390")] & CLONE_SHARES_MEMORY;
}

/* clone3's flags are behind a pointer, but the C libraries use it only to share memory. */
static void enter_sharing_clone(struct why *why, struct watched_task *task,
                                const uint64_t *arguments)
{
	(void)why;
	(void)arguments;
	task->is_forking = task->shares_memory = true;
}

static void enter_ioctl(struct why *why, struct watched_task *task, const uint64_t *arguments)
{
	/* By type and number, since the bits for direction and size differ among architectures. */
	static const struct {
		uint16_t command;
		const char *name, *undoes;
	} commands[] = {
		{ 0x5877, "FIFREEZE", NULL },
		{ 0x5878, "FITHAW", "called ioctl FIFREEZE" },
		{ 0xfd06, "DM_DEV_SUSPEND", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if ((uint16_t)arguments[1] != commands[i].command)
			continue;
		if (!commands[i].undoes) {
			notable_add(why, BEARS_ON_BLOCKED, task, "called ioctl %s",
			            commands[i].name)
				->period.last = UINT64_MAX;
			continue;
		}
		for (struct notable *done = why->notables; done < why->notables + KEPT_NOTABLES;
		     done++) {
			if (equal(done->what, commands[i].undoes))
				done->period.last = MIN(done->period.last, why->now);
		}
	}
}

static const struct call_rule {
	const char *names; /* with a space before and after each */
	enum wait_kind kind;
	bool is_untimed;
	call_fn *enter;
} call_rules[] = {
	{ " nanosleep clock_nanosleep clock_nanosleep_time32 clock_nanosleep_time64 pause rt_sigsuspend accept accept4 ",
	  WAIT_IDLE, false, NULL },
	{ " poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2 rt_sigtimedwait io_uring_enter ",
	  WAIT_POLL, false, NULL },
	{ " read readv recv recvfrom recvmsg recvmmsg splice msgrcv semop ", WAIT_RECEIVE, true,
	  NULL },
	{ " write writev send sendto sendmsg sendmmsg sendfile sendfile64 connect msgsnd ",
	  WAIT_SEND, true, enter_send },
	{ " semtimedop mq_timedreceive mq_timedsend ", WAIT_RECEIVE, false, NULL },
	{ " futex futex_time32 futex_time64 ", WAIT_CONDITION, false, enter_futex },
	{ " flock ", WAIT_UNKNOWN, true, enter_flock },
	{ " fcntl fcntl64 ", WAIT_UNKNOWN, true, enter_fcntl },
	{ " wait4 waitpid ", WAIT_CHILD, true, enter_wait4 },
	{ " waitid ", WAIT_CHILD, true, NULL },
	{ " clone ", WAIT_UNKNOWN, false, enter_clone },
	{ " clone3 vfork ", WAIT_UNKNOWN, false, enter_sharing_clone },
	{ " ioctl ", WAIT_UNKNOWN, false, enter_ioctl },
};

struct known_call {
	uint64_t key; /* the address of its name */
	const struct call_rule *rule;
	bool is_looked_up;
};

static const struct call_rule *find_call_rule(struct why *why, const char *name)
{
	struct known_call *known =
		allocated(why, map_add(&why->calls, (uintptr_t)name, sizeof(*known)));
	char word[64];

	if (!known || LIKELY(known->is_looked_up))
		return known ? known->rule : NULL;
	snprintf(word, sizeof(word), " %s ", name);
	for (size_t i = 0; i < ARRAY_SIZE(call_rules); i++) {
		if (strstr(call_rules[i].names, word))
			known->rule = &call_rules[i];
	}
	known->is_looked_up = true;
	return known->rule;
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

void site_enter_call(struct why *why, const struct ftd_span *span, const struct ftd_record *record)
{
	struct watched_task *task = watched_get(why, span->pid, span->comm);
	const struct call_rule *rule = find_call_rule(why, span->name);
	uint64_t arguments[CALL_ARGUMENTS] = { 0 };

	/* A call may be traced both by name and raw. */
	if (!task || (task->call.call && equal(task->call.call, span->name)))
		return;
	task->call = (struct wait_site){ .call = span->name, .call_time = span->start };
	task->is_forking = task->shares_memory = task->is_freezing = false;
	if (!rule)
		return;
	read_arguments(record, arguments);
	task->call.kind = rule->kind;
	task->call.is_untimed = rule->is_untimed;
	task->call.object = rule->is_untimed || rule->kind == WAIT_CONDITION ? arguments[0] : 0;
	if (rule->enter)
		rule->enter(why, task, arguments);
}

/* Healthy programs get these all the time. */
static bool is_routine_error(int64_t error)
{
	return error == EAGAIN || error == EINTR || error == ETIMEDOUT || error == ECHILD ||
	       error == ENOTTY || error == EINPROGRESS || error >= FIRST_RESTART_ERROR;
}

static void note_result(const struct why *why, struct call_failure *failure,
                        const struct ftd_span *span)
{
	bool is_same_call = failure->call == span->name;

	if (span->result >= 0 || span->result < -INT16_MAX || is_routine_error(-span->result)) {
		failure->count = is_same_call ? 0 : failure->count;
		return;
	}
	if (!is_same_call || failure->error != -span->result)
		*failure = (struct call_failure){ .call = span->name, .error = (int)-span->result };
	failure->count++;
	failure->last_time = why->now;
}

/* In a pid namespace, the result is no pid of the trace's, so an older task is left alone. */
static void note_child(struct why *why, struct watched_task *task, int32_t pid)
{
	const struct watched_task *child = watched_find(why, pid);

	if (!child || (!child->wait.has_exited && child->born >= task->call.call_time))
		watched_set_parent(why, task, pid);
}

void site_leave_call(struct why *why, const struct ftd_span *span)
{
	struct watched_task *task = watched_find(why, span->pid);

	if (!task)
		return;
	if (span->fate == FTD_SPAN_WHOLE) {
		note_result(why, &task->failure, span);
		if (UNLIKELY(task->is_forking) && span->result > 0)
			note_child(why, task, (int32_t)span->result);
		if (task->call.lock == ANY_FILE_LOCK && !span->result)
			lock_take(why, ANY_FILE_LOCK, span->pid, BASIS_LAST_TAKER,
			          (struct lock_range){ 0 });
	}
	/* A call that is broken off with no signal to handle was broken off by the freezer. */
	task->is_freezing |=
		span->result <= -FIRST_RESTART_ERROR && span->result >= -LAST_RESTART_ERROR;

	task->call = (struct wait_site){ 0 };
	task->lock.kind = WAIT_UNKNOWN;
}
