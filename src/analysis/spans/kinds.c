#include "analysis/spans/kinds.h"

/* A row leaves out the members that it does not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* clang-format off */
#define RULES(...) (const struct span_rule[]){ __VA_ARGS__, { NULL } }
#define INTEGER(name) { name, FTD_FIELD_INTEGER, false }
#define STRING(name) { name, FTD_FIELD_STRING, false }
#define OPTIONAL(name) { name, FTD_FIELD_INTEGER, true }
#define OPTIONAL_STRING(name) { name, FTD_FIELD_STRING, true }

#define SCHEDULER "sched:sched_switch and sched:sched_waking"
#define WAKE_FIELDS { [TASK_PID] = INTEGER("pid"), [TASK_CPU] = OPTIONAL("target_cpu"), \
	[TASK_COMM] = OPTIONAL_STRING("comm"), [TASK_PRIO] = OPTIONAL("prio"), \
	[TASK_WAS_WOKEN] = OPTIONAL("success") }
#define KEY(name) [HANDLER_KEY] = INTEGER(name)
#define NAMING_KEY(name) KEY(name), [HANDLER_NAME] = INTEGER(name)
#define FUNCTION [HANDLER_FUNCTION] = INTEGER("function")
#define CALL_FIELDS [CALL_FUNCTION] = INTEGER("func"), [CALL_DEPTH] = INTEGER("depth")
#define STATUS(name) [KEYED_STATUS] = INTEGER(name)
#define REQUIRES(field) [KEYED_REQUIRED] = field
#define LENGTH(name) [WHOLE_LENGTH] = INTEGER(name)
#define ALLOCATION ACT_BEGIN, { [KEYED_BYTES] = OPTIONAL("bytes_alloc") }, "ptr", "{call_site}"
#define RPC_KEY .key = "task_id,client_id"
#define ENDPOINT "ep{epnum}{dir_in}-{type}"
/* The top bits of a command's ID count the uses of its tag. */
#define NVME_KEY .key = "ctrl_id,qid,cid", .ignored_key_bits = 0xf000
/* Each hardware queue has tags of its own, and before Linux 5.19 no record has them. */
#define SCSI_RULES(event, action, ...) \
	{ "scsi:scsi_dispatch_cmd_" event, action, __VA_ARGS__, .name = "{opcode}", \
	  .key = "host_no,channel,id,lun,cmnd,driver_tag", .reuse = REUSE_OVERLAPS }, \
	{ "scsi:scsi_dispatch_cmd_" event, action, __VA_ARGS__, .name = "{opcode}", \
	  .key = "host_no,channel,id,lun,cmnd", .reuse = REUSE_OVERLAPS }
/* With IOSQE_CQE_SKIP_SUCCESS, a request that succeeds has no completion. */
#define URING_SUBMIT(what, ...) { "io_uring:io_uring_submit_" what, ACT_BEGIN, \
	{ [KEYED_FLAGS] = OPTIONAL("flags") }, __VA_ARGS__, .ignored_flags = 0x40 }
#define URING_HAS_MORE 0x2 /* IORING_CQE_F_MORE */
#define BLOCK_FIELDS { [BLOCK_DEVICE] = INTEGER("dev"), [BLOCK_SECTOR] = INTEGER("sector"), \
	[BLOCK_SECTORS] = INTEGER("nr_sector"), [BLOCK_FLAGS] = STRING("rwbs"), \
	[BLOCK_ERROR] = OPTIONAL("error") }

const struct span_kind span_kinds[] = {
	/* A switch also begins and ends the next four. */
	{ FTD_SPAN_RUN, .is_task_state = true, .rules = RULES(
		{ "sched:sched_switch", ACT_SWITCH, {
			[SWITCH_PREV_PID] = INTEGER("prev_pid"), [SWITCH_PID] = INTEGER("next_pid"),
			[SWITCH_PREV_COMM] = STRING("prev_comm"), [SWITCH_COMM] = STRING("next_comm"),
			[SWITCH_PREV_PRIO] = OPTIONAL("prev_prio"), [SWITCH_PRIO] = OPTIONAL("next_prio"),
			[SWITCH_STATE] = INTEGER("prev_state") } },
		{ "sched:sched_migrate_task", ACT_MIGRATE,
		  { [TASK_PID] = INTEGER("pid"), [TASK_CPU] = INTEGER("dest_cpu") } },
		{ "sched:sched_process_fork", ACT_FORK, { [TASK_PID] = INTEGER("child_pid") } },
		{ "task:task_newtask", ACT_FORK, { [TASK_PID] = INTEGER("pid") } },
		{ "sched:sched_process_exec", ACT_EXEC,
		  { [TASK_PID] = INTEGER("old_pid"), [TASK_COMM] = STRING("filename") } },
		{ "task:task_rename", ACT_DESCRIBE,
		  { [TASK_PID] = INTEGER("pid"), [TASK_COMM] = STRING("newcomm") } },
		{ "sched:sched_pi_setprio", ACT_DESCRIBE,
		  { [TASK_PID] = INTEGER("pid"), [TASK_PRIO] = INTEGER("newprio") } },
		{ "sched:sched_process_exit", ACT_EXIT }) },

	{ FTD_SPAN_WAKEUP, "wakeup", "wake-ups", "task", "tasks", SCHEDULER, RULES(
		{ "sched:sched_waking", ACT_WAKING, WAKE_FIELDS },
		{ "sched:sched_wakeup", ACT_WAKEUP, WAKE_FIELDS },
		{ "sched:sched_wakeup_new", ACT_FIRST_WAKEUP, WAKE_FIELDS }),
	  .is_task_state = true },

	{ FTD_SPAN_PREEMPTED, "runnable", "waits for a CPU", "task", "tasks", SCHEDULER,
	  .includes = KIND(WAKEUP), .is_task_state = true },

	{ FTD_SPAN_BLOCKED, "blocked", "blocked sleeps", "task", "tasks", SCHEDULER,
	  .is_task_state = true },

	{ FTD_SPAN_SLEEP, .is_task_state = true },

	{ FTD_SPAN_SYSCALL, "syscall", "system calls", "call", "calls",
	  "raw_syscalls:sys_enter and raw_syscalls:sys_exit, or syscalls:*", RULES(
		{ "syscalls:sys_enter_*", ACT_ENTER_SYSCALL,
		  { [SYSCALL_NUMBER] = OPTIONAL("__syscall_nr") } },
		{ "syscalls:sys_exit_*", ACT_LEAVE_SYSCALL,
		  { [SYSCALL_NUMBER] = OPTIONAL("__syscall_nr"), [SYSCALL_RESULT] = INTEGER("ret") } },
		{ "raw_syscalls:sys_enter", ACT_ENTER_SYSCALL,
		  { [SYSCALL_RAW_NUMBER] = INTEGER("id") } },
		{ "raw_syscalls:sys_exit", ACT_LEAVE_SYSCALL,
		  { [SYSCALL_RAW_NUMBER] = INTEGER("id"), [SYSCALL_RESULT] = INTEGER("ret") } }),
	  .has_id = true, .has_result = true },

	{ FTD_SPAN_IRQ, "irq", "interrupts", "handler", "handlers",
	  "irq:irq_handler_entry and irq:irq_handler_exit", RULES(
		{ "irq:irq_handler_entry", ACT_ENTER_HANDLER,
		  { KEY("irq"), [HANDLER_NAME] = STRING("name") } },
		{ "irq:irq_handler_exit", ACT_LEAVE_HANDLER, { KEY("irq") } }),
	  .has_id = true },

	{ FTD_SPAN_VECTOR, "vector", "CPU interrupts", "vector", "vectors",
	  "irq_vectors:*, or ipi:ipi_entry and ipi:ipi_exit", RULES(
		{ "irq_vectors:*_entry", ACT_ENTER_HANDLER, { KEY("vector") } },
		{ "irq_vectors:*_exit", ACT_LEAVE_HANDLER, { KEY("vector") } },
		{ "ipi:*_entry", ACT_ENTER_HANDLER, { NAMING_KEY("reason") } },
		{ "ipi:*_exit", ACT_LEAVE_HANDLER, { NAMING_KEY("reason") } }),
	  .has_id = true },

	{ FTD_SPAN_SOFTIRQ, "softirq", "softirqs", "handler", "handlers",
	  "irq:softirq_entry and irq:softirq_exit", RULES(
		{ "irq:softirq_entry", ACT_ENTER_HANDLER, { NAMING_KEY("vec") } },
		{ "irq:softirq_exit", ACT_LEAVE_HANDLER, { NAMING_KEY("vec") } }),
	  .has_id = true },

	{ FTD_SPAN_WORK, "work", "work items", "function", "functions",
	  "workqueue:workqueue_execute_start and workqueue:workqueue_execute_end", RULES(
		{ "workqueue:workqueue_execute_start", ACT_ENTER_HANDLER, { KEY("work"), FUNCTION } },
		{ "workqueue:workqueue_execute_end", ACT_LEAVE_HANDLER,
		  { KEY("work"), [HANDLER_FUNCTION] = OPTIONAL("function") } }),
	  .has_id = true },

	{ FTD_SPAN_TIMER, "timer", "timer functions", "function", "functions",
	  "timer:timer_expire_entry and timer:timer_expire_exit, or the same for hrtimer", RULES(
		{ "timer:timer_expire_entry", ACT_ENTER_HANDLER, { KEY("timer"), FUNCTION } },
		{ "timer:timer_expire_exit", ACT_LEAVE_HANDLER, { KEY("timer") } },
		{ "timer:hrtimer_expire_entry", ACT_ENTER_HANDLER, { KEY("hrtimer"), FUNCTION } },
		{ "timer:hrtimer_expire_exit", ACT_LEAVE_HANDLER, { KEY("hrtimer") } }),
	  .has_id = true },

	{ FTD_SPAN_BLOCK, "block", "block requests", "device", "devices",
	  "block:block_rq_issue and block:block_rq_complete", RULES(
		{ "block:block_rq_issue", ACT_ISSUE, BLOCK_FIELDS, .reuse = REUSE_OVERLAPS },
		{ "block:block_rq_requeue", ACT_REQUEUE, BLOCK_FIELDS },
		{ "block:block_rq_complete", ACT_COMPLETE, BLOCK_FIELDS },
		{ "ftrace:blktrace", ACT_BLK_TRACER, {
			[BLOCK_DEVICE] = INTEGER("device"), [BLOCK_SECTOR] = INTEGER("sector"),
			[BLOCK_SECTORS] = INTEGER("bytes"), [BLOCK_FLAGS] = INTEGER("action"),
			[BLOCK_ERROR] = INTEGER("error") } }),
	  .has_id = true, .has_result = true },

	{ FTD_SPAN_LOCK, "lock", "waits for a lock", "caller or lock", "callers and locks",
	  "lock:contention_begin and lock:contention_end, with a stacktrace trigger on the first", RULES(
		{ "lock:contention_begin", ACT_CONTEND, { [KEYED_FLAGS] = OPTIONAL("flags") },
		  "common_pid,lock_addr", "{lock_addr}" },
		{ "lock:contention_end", ACT_ACQUIRE, { [KEYED_STATUS] = OPTIONAL("ret") },
		  "common_pid,lock_addr", "{lock_addr}" },
		{ "ftrace:kernel_stack", ACT_NAME_CALLER,
		  { [STACK_CALLERS] = { "caller", FTD_FIELD_ARRAY } } }),
	  .has_id = true, .has_result = true, .stays_in_task = true, .ranks_by_total = true },

	{ FTD_SPAN_RECLAIM, "reclaim", "stalls in reclaim", "reclaim", "kinds",
	  "vmscan:mm_vmscan_*_reclaim_begin and _end, or compaction:mm_compaction_begin and _end", RULES(
		{ "vmscan:mm_vmscan_*_reclaim_begin", ACT_BEGIN, .key = "common_pid" },
		{ "vmscan:mm_vmscan_*_reclaim_end", ACT_END, .key = "common_pid" },
		{ "compaction:mm_*_begin", ACT_BEGIN, .key = "common_pid" },
		{ "compaction:mm_*_end", ACT_END, .key = "common_pid" }),
	  .stays_in_task = true, .ranks_by_total = true },

	/* Either function frees an object of either kind. Linux 6.1 dropped the _node events. */
	{ FTD_SPAN_ALLOC, "alloc", "allocations", "call_site", "call sites",
	  "kmem:kmalloc* and kmem:kfree, and kmem:kmem_cache_*", RULES(
		{ "kmem:kmalloc", ALLOCATION },
		{ "kmem:kmalloc_node", ALLOCATION },
		{ "kmem:kmem_cache_alloc", ALLOCATION },
		{ "kmem:kmem_cache_alloc_node", ALLOCATION },
		{ "kmem:kfree", ACT_END, .key = "ptr" },
		{ "kmem:kmem_cache_free", ACT_END, .key = "ptr" }),
	  .has_id = true, .has_address = true },

	{ FTD_SPAN_RPC, "rpc", "RPC tasks", "procedure", "procedures",
	  "sunrpc:rpc_task_begin, sunrpc:rpc_request and sunrpc:rpc_task_end", RULES(
		{ "sunrpc:rpc_task_begin", ACT_BEGIN, RPC_KEY, .name = "unnamed" },
		{ "sunrpc:rpc_request", ACT_REPEAT, RPC_KEY, .name = "{progname}v{version} {procname}" },
		{ "sunrpc:rpc_task_end", ACT_END, { STATUS("status") }, RPC_KEY },
		{ "sunrpc:rpc_task_complete", ACT_CANCEL, RPC_KEY }), /* it found nothing to send */
	  .has_result = true, .is_request = true, .has_aftermath = true },

	{ FTD_SPAN_URB, "urb", "USB requests", "endpoint", "endpoints",
	  "xhci-hcd:xhci_urb_* and xhci-hcd:xhci_handle_event", RULES(
		{ "xhci-hcd:xhci_urb_enqueue", ACT_BEGIN, .key = "urb", .name = "{devname} " ENDPOINT },
		{ "xhci-hcd:xhci_urb_enqueue", ACT_BEGIN, .key = "urb", .name = "slot {slot_id} " ENDPOINT },
		{ "xhci-hcd:xhci_urb_enqueue", ACT_BEGIN, .key = "urb", .name = "slot {slot} " ENDPOINT },
		{ "xhci-hcd:xhci_urb_dequeue", ACT_FAIL, .key = "urb", .error = LINUX_ECANCELED },
		{ "xhci-hcd:xhci_urb_giveback", ACT_GIVE_BACK, {
			[USB_SLOT] = OPTIONAL("slot_id"), [USB_ENDPOINT] = OPTIONAL("epnum"),
			[USB_IS_IN] = OPTIONAL("dir_in"), [USB_TYPE] = OPTIONAL("type") }, "urb" },
		{ "xhci-hcd:xhci_handle_event", ACT_USB_EVENT,
		  { [TRB_STATUS] = INTEGER("field2"), [TRB_CONTROL] = INTEGER("field3") } }),
	  .has_id = true, .has_result = true, .has_address = true, .is_request = true },

	{ FTD_SPAN_NVME, "nvme", "NVMe commands", "opcode", "opcodes",
	  "nvme:nvme_setup_cmd and nvme:nvme_complete_rq", RULES(
		{ "nvme:nvme_setup_cmd", ACT_BEGIN, NVME_KEY, .name = "{opcode} {fctype} {qid}",
		  .name_follows = "cmd=(" },
		{ "nvme:nvme_setup_cmd", ACT_BEGIN, NVME_KEY, .name = "{opcode}" },
		{ "nvme:nvme_complete_rq", ACT_END, { STATUS("status") }, NVME_KEY }),
	  .has_result = true, .has_status = true, .is_request = true },

	{ FTD_SPAN_SCSI, "scsi", "SCSI commands", "opcode", "opcodes",
	  "scsi:scsi_dispatch_cmd_*", RULES(
		SCSI_RULES("start", ACT_BEGIN, .error = 0),
		SCSI_RULES("error", ACT_CANCEL, .error = 0),
		SCSI_RULES("timeout", ACT_END, .error = LINUX_ETIMEDOUT),
		SCSI_RULES("done", ACT_END, { STATUS("result") })),
	  .has_result = true, .has_status = true, .is_request = true },

	/*
	 * Since Linux 5.19 a completion has its request's address, or null if it is only one of a
	 * multishot's. Before that there is just user_data, which the program chooses.
	 */
	{ FTD_SPAN_URING, "uring", "io_uring requests", "opcode", "opcodes",
	  "io_uring:io_uring_submit_* and io_uring:io_uring_complete", RULES(
		URING_SUBMIT("req", "req", "{op_str}"),
		URING_SUBMIT("sqe", "req", "{op_str}"),
		URING_SUBMIT("sqe", "ctx,user_data", "opcode {opcode}", .reuse = REUSE_OVERLAPS),
		{ "io_uring:io_uring_complete", ACT_END,
		  { STATUS("res"), REQUIRES(INTEGER("extra1")) }, "req" },
		{ "io_uring:io_uring_complete", ACT_END,
		  { STATUS("res"), [KEYED_FLAGS] = OPTIONAL("cflags") }, "ctx,user_data",
		  .ignored_flags = URING_HAS_MORE }),
	  .has_id = true, .has_result = true, .has_address = true, .is_request = true },

	{ FTD_SPAN_KVM, "kvm", "exits from a guest", "reason", "reasons",
	  "kvm:kvm_exit and kvm:kvm_entry", RULES(
		{ "kvm:kvm_exit", ACT_BEGIN, .key = "common_pid", .name = "{exit_reason}" },
		{ "kvm:kvm_exit", ACT_BEGIN, .key = "common_pid", .name = "{ret} {esr_ec}" },
		{ "kvm:kvm_exit", ACT_BEGIN, .key = "common_pid" },
		{ "kvm:kvm_entry", ACT_END, .key = "common_pid" }),
	  .stays_in_task = true, .ranks_by_total = true },

	{ FTD_SPAN_FENCE, "fence", "fences", "timeline", "timelines",
	  "dma_fence:dma_fence_emit and dma_fence:dma_fence_signaled", RULES(
		{ "dma_fence:dma_fence_emit", ACT_BEGIN, .key = "context,seqno", .name = "{timeline}" },
		{ "dma_fence:dma_fence_signaled", ACT_END, .key = "context,seqno" }),
	  .has_id = true, .is_request = true },

	{ FTD_SPAN_TIMERLAT, "timerlat", "timer wake-ups", "context", "contexts",
	  "the timerlat tracer and osnoise:*, on a clock in ns", RULES(
		{ "ftrace:timerlat", ACT_TIMERLAT, { LENGTH("timer_latency") }, .name = "{context}" },
		{ "osnoise:thread_noise", ACT_NOISE, { [NOISE_LENGTH] = INTEGER("duration"),
			[NOISE_PID] = INTEGER("pid"), [NOISE_COMM] = STRING("comm") } },
		{ "osnoise:*_noise", ACT_NOISE, { [NOISE_LENGTH] = INTEGER("duration") } }),
	  .unit = 1 },

	{ FTD_SPAN_OSNOISE, "osnoise", "longest noises of samples", "CPU", "CPUs",
	  "the osnoise tracer, on a clock in ns", RULES(
		{ "ftrace:osnoise", ACT_WHOLE,
		  { LENGTH("max_sample"), [WHOLE_PERIOD] = INTEGER("runtime") }, .name = "CPU {cpu}" }),
	  .unit = 1000 },

	{ FTD_SPAN_HWLAT, "hwlat", "hardware latencies", "CPU", "CPUs",
	  "the hwlat tracer, on a clock in ns", RULES(
		{ "ftrace:hwlat", ACT_WHOLE,
		  { LENGTH("duration"), [WHOLE_OTHER_LENGTH] = INTEGER("outer_duration") },
		  .name = "CPU {cpu}" }),
	  .unit = 1000 },

	/* bind.c gives ACT_MARKER to each event that can hold one. */
	{ FTD_SPAN_MARKER, "marker", "markers", "name", "names",
	  "markers, and write B|PID|NAME and E to trace_marker" },

	{ FTD_SPAN_CALL, .has_id = true, .rules = RULES(
		{ "ftrace:funcgraph_entry", ACT_CALL, { CALL_FIELDS } },
		{ "ftrace:fgraph_retaddr_entry", ACT_CALL, { CALL_FIELDS } },
		{ "ftrace:funcgraph_exit", ACT_RETURN, { CALL_FIELDS,
			[CALL_CALLTIME] = INTEGER("calltime"), [CALL_RETTIME] = INTEGER("rettime") } }) },

	{ FTD_SPAN_CUSTOM, "custom", "spans", "key", "keys", .is_named_by_key = true },
};
/* clang-format on */
const size_t span_kind_count = ARRAY_SIZE(span_kinds);

_Static_assert(ARRAY_SIZE(span_kinds) <= MAX_SPAN_KINDS, "a set of kinds has too few bits");

const struct span_kind *span_kind_of(enum ftd_span_kind id)
{
	const struct span_kind *kind = span_kinds;

	while (kind->id != id)
		kind++;
	return kind;
}

uint32_t span_kinds_all(void)
{
	uint32_t all = 0;

	for (size_t i = 0; i < span_kind_count; i++)
		all |= FTD_SPAN_BIT(span_kinds[i].id);
	return all;
}
