/* Where a task waits, and what for, as its stack tells. */
#include <stdio.h>

#include "analysis/spans/locks.h"
#include "analysis/why/analysis.h"
#include "base/lines.h"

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

static enum wait_kind kind_of(const char *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(frame_kinds); i++) {
		if (matches_any(frame_kinds[i].patterns, function))
			return frame_kinds[i].kind;
	}
	return WAIT_UNKNOWN;
}

static void read_frames(struct why *why, struct view functions, struct call_stack *stack)
{
	char buffer[STACK_TEXT + TEXT_SLACK];
	struct text text = { buffer, buffer + STACK_TEXT, buffer, false };
	struct view function;
	size_t shown = 0;

	while (take_line(&functions, &function)) {
		struct view rest = function, stem = function;
		char name[MAX_NAME];

		/* The compiler adds such endings as ".constprop.0". */
		take_until(&rest, '.', &stem);
		snprintf(name, sizeof(name), "%.*s", (int)MIN(stem.size, sizeof(name)), stem.data);
		enum frame_role role = frame_role_of(name);

		stack->is_kernel_thread = matches_any(KERNEL_THREAD_FRAMES, name);
		if (stack->is_kernel_thread || matches_any(ENTRY_FRAMES, name))
			break;
		if (role == FRAME_IS_SKIPPED || shown == MAX_FRAMES ||
		    matches_any(PLAIN_FRAMES, name))
			continue;
		if (!shown)
			stack->kind = kind_of(name);
		/* The callers of a frozen file system's lock are many, and its name tells more. */
		if (!stack->caller && (role != FRAME_LOCKS || equal(name, "percpu_rwsem_wait")))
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
		site->is_untimed = is_for_peer(stack->kind) || stack->kind == WAIT_CHILD ||
		                   is_lock(stack->kind);
	}
}
