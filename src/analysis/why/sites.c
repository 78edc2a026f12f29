/* Where a task waits, and what for, as its system call, that call's arguments and its stack tell.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>

#include "analysis/why/analysis.h"

#define CALL_ARGUMENTS 6
#define UNNAMED_CALL "syscall " /* as the engine calls one */
#define SMALL_ARGUMENT 1024
#define SIGNS_IN_A_ROW 3
#define ANY_FILE_LOCK 1 /* the key of all file locks, where no event says which file is meant */

/* As with those from the headers, these values are the same wherever a kernel has the call. */
enum {
	FUTEX_COMMAND = 0x7f,
	FUTEX_PI_LOCK2 = 13,
	FUTEX_CONTENDED = 2, /* the C libraries' value; a read-write lock also uses 3 */
	FCNTL_WAIT = 7,
	FCNTL_WAIT64 = 14,
	IOCTL_FREEZE = 0x5877,
	IOCTL_THAW = 0x5878,
	IOCTL_DM_SUSPEND = 0xfd06,
	FIRST_RESTART_ERROR = 512,
	LAST_RESTART_ERROR = 516,
};

/* ---- System calls ---- */

static void enter_futex(struct why *why, struct watched_task *task, const uint64_t *arguments)
{
	struct wait_site *site = &task->call;
	uint64_t command = arguments[1] & FUTEX_COMMAND;
	bool is_private = arguments[1] & FUTEX_PRIVATE_FLAG;
	uint32_t value = (uint32_t)arguments[2], owner = value & FUTEX_TID_MASK;
	const struct watched_task *named = is_private ? NULL : watched_find(why, (int32_t)owner);
	uint64_t key = arguments[0] ^ scatter(is_private ? (uint32_t)task->process : 0);

	site->noun = "the futex at";
	site->is_untimed = !arguments[3];
	if (command == FUTEX_WAKE || command == FUTEX_UNLOCK_PI) {
		lock_take(why, key, task->is.pid, NULL);
	} else if (command == FUTEX_LOCK_PI || command == FUTEX_PI_LOCK2) {
		site->kind = WAIT_FUTEX_LOCK;
	} else if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) {
		return;
	} else if (named && !named->is.is_kernel_thread && owner > FUTEX_CONTENDED + 1) {
		/* A robust mutex has its owner and a flag; pthread_join has a bare pid. */
		site->kind = value == owner ? WAIT_CHILD : WAIT_FUTEX_LOCK;
		site->target = (int32_t)owner;
	} else if (lock_note_futex(why, key, (value & ~1U) == FUTEX_CONTENDED)) {
		site->kind = WAIT_FUTEX_LOCK;
		site->may_be_condition = command != FUTEX_WAIT || value != FUTEX_CONTENDED;
	}
	if (site->kind == WAIT_FUTEX_LOCK)
		site->lock = key;
}

static void enter_file_lock(struct why *why, struct watched_task *task, const uint64_t *arguments)
{
	uint32_t command = (uint32_t)arguments[1];
	bool is_flock = equal(task->call.call, "flock");

	if (is_flock && command & LOCK_UN) {
		lock_release(why, ANY_FILE_LOCK, task->is.pid, (struct lock_range){ 0 });
	} else if (is_flock || command == FCNTL_WAIT || command == FCNTL_WAIT64 ||
	           command == F_OFD_SETLKW) {
		task->call.kind = WAIT_FILE_LOCK;
		task->call.noun = is_flock ? "a lock on descriptor" : "a POSIX lock on descriptor";
		task->call.lock = ANY_FILE_LOCK;
	}
}

/* s390 has the flags second. clone3's are behind a pointer, but C libraries share with it. */
static void enter_clone(struct why *why, struct watched_task *task, const uint64_t *arguments)
{
	uint64_t flags = arguments[starts_with(why->facts->architecture, "s390")];

	task->is_forking = true;
	task->shares_memory = flags & CLONE_VM || !equal(task->call.call, "clone");
}

/* By type and number, since the bits for direction and size differ among architectures. */
static void enter_ioctl(struct why *why, struct watched_task *task, const uint64_t *arguments)
{
	uint16_t command = (uint16_t)arguments[1];

	if (command == IOCTL_FREEZE || command == IOCTL_DM_SUSPEND)
		notable_add(why, BEARS_ON_BLOCKED, task, "called ioctl %s",
		            command == IOCTL_FREEZE ? "FIFREEZE" : "DM_DEV_SUSPEND")
			->period.last = UINT64_MAX;
	for (size_t i = 0; command == IOCTL_THAW && i < KEPT_NOTABLES; i++) {
		if (ends_with(why->notables[i].what, "FIFREEZE"))
			why->notables[i].period.last = MIN(why->notables[i].period.last, why->now);
	}
}

static const struct call_rule {
	const char *patterns;
	enum wait_kind kind;
	bool is_untimed;
	/* Reads what else the arguments tell; may be NULL. */
	void (*enter)(struct why *why, struct watched_task *task, const uint64_t *arguments);
} call_rules[] = {
	{ "*nanosleep* pause rt_sigsuspend accept*", WAIT_IDLE, false, NULL },
	{ "poll ppoll* *select* epoll_*wait* rt_sigtimedwait*", WAIT_POLL, false, NULL },
	{ "read readv recv* splice msgrcv semop", WAIT_RECEIVE, true, NULL },
	{ "semtimedop* mq_timed* io_uring_enter", WAIT_RECEIVE, false, NULL },
	{ "write writev send* connect msgsnd", WAIT_SEND, true, NULL },
	{ "futex futex_time*", WAIT_CONDITION, false, enter_futex },
	{ "flock fcntl*", WAIT_UNKNOWN, true, enter_file_lock },
	{ "wait4 waitpid waitid", WAIT_CHILD, true, NULL },
	{ "clone clone3 vfork", WAIT_UNKNOWN, false, enter_clone },
	{ "ioctl", WAIT_UNKNOWN, false, enter_ioctl },
};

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

	FOR_EACH_ROW(row, signs) {
		if (row->number != number || arguments[row->small] >= SMALL_ARGUMENT ||
		    arguments[row->pointer] <= UINT16_MAX)
			continue;
		why->signs_seen =
			why->likely_architecture == row->architecture ? why->signs_seen + 1 : 1;
		why->likely_architecture = row->architecture;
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

/* NULL if memory runs out. */
static const struct known_call *look_up_call(struct why *why, const struct ftd_span *span)
{
	struct known_call *known = map_add(&why->calls, (uintptr_t)span->name, sizeof(*known));

	if (!model_allocated(why->model, known) || LIKELY(known->name))
		return known;
	if (why->diagnosis.has_guessed_calls && starts_with(span->name, UNNAMED_CALL))
		known->name = syscall_name(why->likely_architecture, (int64_t)span->id);
	known->name = known->name ? known->name : span->name;
	for (size_t i = 0; i < ARRAY_SIZE(call_rules); i++) {
		if (matches_any(call_rules[i].patterns, known->name))
			known->rule = &call_rules[i];
	}
	return known;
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
	const struct known_call *call = look_up_call(why, span);

	/* A call may be traced both by name and raw. */
	if (!task || !call ||
	    (task->call.call &&
	     (equal(task->call.call, call->name) || starts_with(call->name, UNNAMED_CALL))))
		return;
	task->call = (struct wait_site){ .call = call->name, .call_time = span->start };
	task->is_forking = task->shares_memory = task->is_freezing = false;
	if (!call->rule)
		return;
	read_arguments(record, arguments);
	task->call.kind = call->rule->kind;
	task->call.is_untimed = call->rule->is_untimed;
	if (call->rule->kind != WAIT_IDLE && call->rule->kind != WAIT_POLL)
		task->call.object = arguments[0];
	if (call->rule->kind == WAIT_SEND)
		history_note_sending(why, task);
	if (call->rule->kind == WAIT_CHILD && !equal(call->name, "waitid"))
		task->call.target = MAX((int32_t)arguments[0], 0);
	if (call->rule->enter)
		call->rule->enter(why, task, arguments);
}

static void note_result(struct why *why, struct watched_task *task, int64_t result)
{
	const struct watched_task *child =
		task->is_forking ? watched_find(why, (int32_t)result) : NULL;
	struct call_failure *failure = &task->failure;
	int error = result < 0 && result > -FIRST_RESTART_ERROR ? (int)-result : 0;

	/* In a pid namespace, the result is not the trace's pid, so an older task is left alone. */
	if (task->is_forking && result > 0 &&
	    (!child || (!child->wait.has_exited && child->born >= task->call.call_time)))
		watched_set_parent(why, task, (int32_t)result);
	if (task->call.lock == ANY_FILE_LOCK && !result)
		lock_take(why, ANY_FILE_LOCK, task->is.pid, NULL);
	/* Healthy programs get these all the time. */
	if (!error || error == EAGAIN || error == EINTR || error == ETIMEDOUT || error == ECHILD ||
	    error == ENOTTY || error == EINPROGRESS) {
		failure->count = failure->call == task->call.call ? 0 : failure->count;
		return;
	}
	uint32_t before =
		failure->call == task->call.call && failure->error == error ? failure->count : 0;

	*failure = (struct call_failure){ task->call.call, error, before + 1, why->now };
}

void site_leave_call(struct why *why, const struct ftd_span *span)
{
	struct watched_task *task = watched_find(why, span->pid);

	if (!task)
		return;
	if (span->fate == FTD_SPAN_WHOLE && task->call.call)
		note_result(why, task, span->result);
	/* A call that is broken off with no signal to handle was broken off by the freezer. */
	task->is_freezing |=
		span->result <= -FIRST_RESTART_ERROR && span->result >= -LAST_RESTART_ERROR;
	task->call = (struct wait_site){ 0 };
	task->lock.kind = WAIT_UNKNOWN;
}

/* ---- Stacks ---- */

#define MAX_STACKS 16384
#define MAX_FRAMES 12
#define STACK_TEXT 2048
#define MAX_NAME 128

/* Beside the tracer's and the scheduler's own functions, these say nothing of a wait. */
#define PLAIN_FRAMES                                                                               \
	"trace_* __traceiter_* perf_trace_* __switch_to* finish_task_switch *wait_for_common* wait_for_completion* wait_woken asm_* el1*"
/* From one of these outwards, all stacks are alike. */
#define ENTRY_FRAMES                                                                               \
	"do_syscall_* x64_sys_call entry_SYS* invoke_syscall* el0* ret_fast_syscall system_call* __do_syscall"
#define KERNEL_THREAD_FRAMES "kthread process_one_work"

/* What a task waits for, by its innermost function. */
static const struct {
	const char *patterns;
	enum wait_kind kind;
} frame_kinds[] = {
	{ "*mutex_lock* rwsem_down_* down_read* down_write* __down* *rt_mutex_* *rwbase_* rtlock_* rt_spin_lock* __lock_sock",
	  WAIT_KERNEL_LOCK },
	{ "*lock_inode_wait fcntl_setlk* do_lock_file_wait *sys_flock", WAIT_FILE_LOCK },
	{ "futex_lock_pi*", WAIT_FUTEX_LOCK },
	{ "futex_wait* futex_do_wait __futex_wait", WAIT_CONDITION },
	{ "handle_userfault request_wait_answer fuse_get_req", WAIT_SERVICE },
	{ "do_freezer_trap __refrigerator get_signal", WAIT_FROZEN },
	{ "do_wait wait_for_vfork_done kernel_clone _do_fork", WAIT_CHILD },
	{ "*pipe_read pipe_wait* unix_stream_* sk_wait_data __skb_wait_for_more_packets eventfd_read do_msgrcv",
	  WAIT_RECEIVE },
	{ "*pipe_write sk_stream_wait_memory sock_alloc_send_pskb", WAIT_SEND },
	{ "ep_poll do_epoll_wait do_select do_sys_poll poll_schedule_timeout*", WAIT_POLL },
	{ "*nanosleep msleep* usleep_range* worker_thread smpboot_thread_fn inet_csk_accept *sigsuspend *sys_pause",
	  WAIT_IDLE },
};

static void read_frames(struct why *why, struct view frames, struct call_stack *stack)
{
	char buffer[STACK_TEXT + TEXT_SLACK], name[MAX_NAME];
	struct text text = { buffer, buffer + STACK_TEXT, buffer, false };
	struct stack_frame frame;

	for (size_t shown = 0; take_frame(&frames, &frame);) {
		snprintf(name, sizeof(name), "%.*s", (int)frame.function.size, frame.function.data);
		/* The compiler adds such endings as ".constprop.0". */
		name[strcspn(name, ".")] = '\0';
		enum frame_role role = frame_role_of(name);

		stack->is_kernel_thread = matches_any(KERNEL_THREAD_FRAMES, name);
		if (stack->is_kernel_thread || matches_any(ENTRY_FRAMES, name))
			break;
		if (role == FRAME_IS_SKIPPED || shown == MAX_FRAMES ||
		    matches_any(PLAIN_FRAMES, name))
			continue;
		for (size_t i = 0; !shown && !stack->kind && i < ARRAY_SIZE(frame_kinds); i++) {
			if (matches_any(frame_kinds[i].patterns, name))
				stack->kind = frame_kinds[i].kind;
		}
		/* The callers of a frozen file system's lock are many, and its name tells more. */
		if (!stack->caller && (role != FRAME_LOCKS || equal(name, "percpu_rwsem_wait")))
			stack->caller = model_keep_name(why->model, frame.function);
		text_puts(&text, shown++ ? " < " : "");
		text_put(&text, frame.function.data, frame.function.size);
	}
	if (text_size(&text))
		stack->text = model_keep_name(why->model, text_view(&text));
}

const struct call_stack *stack_of_text(struct why *why, struct view frames)
{
	struct call_stack *stack = map_find_pointer(&why->stacks, view_hash(frames));

	if (!stack && why->stacks.count < MAX_STACKS) {
		stack = model_alloc(why->model, sizeof(*stack));
		if (!stack || !map_set_pointer(&why->stacks, view_hash(frames), stack))
			return model_allocated(why->model, NULL);
		read_frames(why, frames, stack);
	}
	return stack && stack->text ? stack : NULL;
}

const struct call_stack *stack_of_record(struct why *why, struct view callers)
{
	const struct machine *machine = &why->facts->machine;
	const struct map_pointer *known =
		map_find(&why->stacks, view_hash(callers), sizeof(*known));
	char buffer[STACK_TEXT + TEXT_SLACK];
	struct text names = { buffer, buffer + STACK_TEXT, buffer, false };

	if (LIKELY(known) || why->stacks.count >= MAX_STACKS)
		return known ? known->pointer : NULL;
	for (size_t at = 0; at + machine->long_size <= callers.size; at += machine->long_size) {
		const char *name =
			model_function(why->model, load_long(machine, callers.data + at))->name;

		/* An address with no symbol says nothing, and old kernels end the list with -1. */
		if (is_letter(*name) || *name == '_')
			text_printf(&names, "%s\n", name);
	}
	const struct call_stack *stack = stack_of_text(why, text_view(&names));

	why->model->out_of_memory |=
		!map_set_pointer(&why->stacks, view_hash(callers), (void *)stack);
	return stack;
}

void site_set_stack(struct watched_task *task, const struct call_stack *stack)
{
	struct wait_site *site = &task->wait.site;

	if (!stack)
		return;
	site->stack = stack;
	task->is.is_kernel_thread |= stack->is_kernel_thread;
	if (stack->kind == WAIT_FROZEN || stack->kind == WAIT_SERVICE || !site->kind) {
		site->kind = stack->kind;
		site->is_untimed = is_for_peer(stack->kind) || stack->kind == WAIT_CHILD ||
		                   is_lock(stack->kind);
	}
}
