/* Where a task waits, and what for: from its system call's arguments, and from its stack. */
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

#include "analysis/why/analysis.h"
#include "base/lines.h"

#define CALL_ARGUMENTS 6
#define MAX_STACKS 16384
#define MAX_FRAMES 12
#define STACK_TEXT 2048
#define TELLING_FRAMES 2 /* further out, a function does not say what the wait is for */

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

/* ---- System calls ---- */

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

static void enter_receive(struct why *why, struct watched_task *task, const uint64_t *arguments)
{
	(void)why;
	(void)arguments;
	task->is_receiving = true;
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
	task->shares_memory = true;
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
	{ " read readv recv recvfrom recvmsg recvmmsg splice msgrcv semop ", WAIT_PEER, true,
	  enter_receive },
	{ " write writev send sendto sendmsg sendmmsg sendfile sendfile64 connect msgsnd ",
	  WAIT_PEER, true, enter_send },
	{ " semtimedop mq_timedreceive mq_timedsend ", WAIT_PEER, false, NULL },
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
	task->shares_memory = task->is_freezing = false;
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

void site_leave_call(struct why *why, const struct ftd_span *span)
{
	struct watched_task *task = watched_find(why, span->pid);

	if (!task)
		return;
	if (span->fate == FTD_SPAN_WHOLE) {
		note_result(why, &task->failure, span);
		if (task->call.lock == ANY_FILE_LOCK && !span->result)
			lock_take(why, ANY_FILE_LOCK, span->pid, BASIS_LAST_TAKER,
			          (struct lock_range){ 0 });
	}
	/* A call that is broken off with no signal to handle was broken off by the freezer. */
	task->is_freezing |=
		span->result <= -FIRST_RESTART_ERROR && span->result >= -LAST_RESTART_ERROR;
	task->is_receiving = false;
	task->call = (struct wait_site){ 0 };
	task->lock.kind = WAIT_UNKNOWN;
}

/* ---- Stacks ---- */

enum frame_role {
	FRAME_SHOWN,
	FRAME_HIDDEN,
	FRAME_LOCK,          /* shown, but its caller says more */
	FRAME_ENTRY,         /* it and its callers are hidden */
	FRAME_KERNEL_THREAD, /* likewise */
};

/* The first row with a pattern that matches counts. */
static const struct frame_rule {
	const char *patterns;
	enum frame_role role;
	enum wait_kind kind;
} frame_rules[] = {
	{ "trace_event_* __traceiter_* perf_trace_* trace_contention_* __switch_to* __schedule schedule schedule_* io_schedule* preempt_schedule* *wait_for_common* wait_for_completion* wait_woken",
	  FRAME_HIDDEN, WAIT_UNKNOWN },
	{ "do_syscall_* x64_sys_call entry_SYS* invoke_syscall* el0* ret_fast_syscall system_call* __do_syscall asm_exc_*",
	  FRAME_ENTRY, WAIT_UNKNOWN },
	{ "kthread process_one_work", FRAME_KERNEL_THREAD, WAIT_UNKNOWN },
	{ "*mutex_lock* rwsem_down_* down_read* down_write* __down* rt_mutex_* __rt_mutex_* *rwbase_* rtlock_* rt_spin_lock*",
	  FRAME_LOCK, WAIT_KERNEL_LOCK },
	{ "*_spin_lock* *_read_lock_slowpath *_write_lock_slowpath", FRAME_LOCK, WAIT_UNKNOWN },
	{ "__lock_sock", FRAME_SHOWN, WAIT_KERNEL_LOCK },
	{ "*lock_inode_wait fcntl_setlk* do_lock_file_wait *sys_flock", FRAME_SHOWN,
	  WAIT_FILE_LOCK },
	{ "futex_lock_pi*", FRAME_SHOWN, WAIT_FUTEX_LOCK },
	{ "futex_wait* futex_do_wait __futex_wait", FRAME_SHOWN, WAIT_CONDITION },
	{ "handle_userfault request_wait_answer fuse_get_req", FRAME_SHOWN, WAIT_SERVICE },
	{ "do_freezer_trap __refrigerator get_signal", FRAME_SHOWN, WAIT_FROZEN },
	{ "do_wait wait_for_vfork_done kernel_clone _do_fork", FRAME_SHOWN, WAIT_CHILD },
	{ "*pipe_read *pipe_write pipe_wait* unix_stream_* sk_wait_data sk_stream_wait_memory sock_alloc_send_pskb __skb_wait_for_more_packets eventfd_read do_msgrcv",
	  FRAME_SHOWN, WAIT_PEER },
	{ "ep_poll do_epoll_wait do_select do_sys_poll poll_schedule_timeout*", FRAME_SHOWN,
	  WAIT_POLL },
	{ "*nanosleep msleep* usleep_range* worker_thread smpboot_thread_fn inet_csk_accept *sigsuspend *sys_pause",
	  FRAME_SHOWN, WAIT_IDLE },
};

bool matches_any(const char *patterns, struct view name)
{
	char pattern[64], text[128];
	struct view rest = view_of(patterns), word;

	snprintf(text, sizeof(text), "%.*s", (int)MIN(name.size, sizeof(text)), name.data);
	while (take_until(&rest, ' ', &word)) {
		snprintf(pattern, sizeof(pattern), "%.*s", (int)word.size, word.data);
		if (fnmatch(pattern, text, 0) == 0)
			return true;
	}
	return false;
}

static struct frame_rule find_frame_rule(struct view function)
{
	struct view stem = function;

	/* The compiler adds such endings as ".constprop.0". */
	take_until(&function, '.', &stem);
	for (size_t i = 0; i < ARRAY_SIZE(frame_rules); i++) {
		if (matches_any(frame_rules[i].patterns, stem))
			return frame_rules[i];
	}
	return (struct frame_rule){ 0 };
}

static void read_frames(struct why *why, struct view functions, struct call_stack *stack)
{
	char buffer[STACK_TEXT + TEXT_SLACK];
	struct text text = { buffer, buffer + STACK_TEXT, buffer, false };
	struct view function;
	size_t shown = 0;

	while (take_line(&functions, &function)) {
		struct frame_rule rule = find_frame_rule(function);

		stack->is_kernel_thread = rule.role == FRAME_KERNEL_THREAD;
		if (rule.role == FRAME_ENTRY || rule.role == FRAME_KERNEL_THREAD)
			break;
		if (rule.role == FRAME_HIDDEN || shown == MAX_FRAMES)
			continue;
		/* Much lies under get_signal() and kernel_clone(), so those must be the innermost.
		 */
		if (!stack->kind && (!shown || (shown < TELLING_FRAMES && is_lock(rule.kind))))
			stack->kind = rule.kind;
		if (!stack->caller && rule.role != FRAME_LOCK)
			stack->caller = allocated(why, arena_copy(&why->arena, function));
		text_puts(&text, shown++ ? " < " : "");
		text_put(&text, function.data, function.size);
	}
	if (shown)
		stack->text = allocated(
			why, arena_copy(&why->arena, (struct view){ buffer, text_size(&text) }));
}

const struct call_stack *stack_of_names(struct why *why, struct view functions)
{
	uint64_t key = view_hash(functions);
	struct call_stack *stack = map_find_pointer(&why->stacks, key);

	if (!stack && why->stacks.count < MAX_STACKS) {
		stack = allocated(why, arena_alloc(&why->arena, sizeof(*stack)));
		if (!stack || !map_set_pointer(&why->stacks, key, stack))
			return allocated(why, NULL);
		read_frames(why, functions, stack);
	}
	return stack && stack->text ? stack : NULL;
}

const struct call_stack *stack_of_record(struct why *why, struct value callers)
{
	const struct machine *machine = &why->facts->machine;
	uint64_t key = view_hash((struct view){ (const char *)callers.bytes, callers.size });
	const struct map_pointer *known = map_find(&why->stacks, key, sizeof(*known));
	char buffer[STACK_TEXT + TEXT_SLACK];
	struct text names = { buffer, buffer + STACK_TEXT, buffer, false };

	if (LIKELY(known) || why->stacks.count >= MAX_STACKS)
		return known ? known->pointer : NULL;
	for (size_t at = 0; at + machine->long_size <= callers.size; at += machine->long_size) {
		const char *name =
			spans_function_name(why->spans, load_long(machine, callers.bytes + at));

		/* An address with no symbol says nothing, and old kernels end the list with -1. */
		if (is_letter(*name) || *name == '_')
			text_printf(&names, "%s\n", name);
	}
	const struct call_stack *stack =
		stack_of_names(why, (struct view){ buffer, text_size(&names) });

	why->out_of_memory |= !map_set_pointer(&why->stacks, key, (void *)stack);
	return stack;
}

void site_set_stack(struct watched_task *task, const struct call_stack *stack)
{
	struct wait_site *site = &task->wait.site;

	if (!stack)
		return;
	site->stack = stack;
	task->is_kernel_thread |= stack->is_kernel_thread;
	if (stack->kind == WAIT_FROZEN || stack->kind == WAIT_SERVICE || !site->kind) {
		site->kind = stack->kind;
		site->is_untimed = stack->kind == WAIT_PEER || stack->kind == WAIT_CHILD ||
		                   is_lock(stack->kind);
	}
}
