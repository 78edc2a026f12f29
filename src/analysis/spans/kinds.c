#include "analysis/spans/kinds.h"

/* A row leaves out the members that it does not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* clang-format off */
#define RULES(...) (const struct span_rule[]){ __VA_ARGS__, { NULL } }
#define INTEGER(role, name) { FIELD_##role, name, FTD_FIELD_INTEGER, false }
#define STRING(role, name) { FIELD_##role, name, FTD_FIELD_STRING, false }
#define OPTIONAL(role, name) { FIELD_##role, name, FTD_FIELD_INTEGER, true }

#define SCHEDULER "sched:sched_switch and sched:sched_waking"
#define WAKE BEGINS, act_wake, { INTEGER(PID, "pid"), OPTIONAL(TARGET_CPU, "target_cpu"), \
	{ FIELD_COMM, "comm", FTD_FIELD_STRING, true }, OPTIONAL(PRIO, "prio"), OPTIONAL(STATUS, "success") }
#define KEY(name) INTEGER(ID, name)
#define ENTER(...) BEGINS, act_enter_handler, { __VA_ARGS__ }
#define LEAVE(...) ENDS, act_leave_handler, { __VA_ARGS__ }
#define CALL_FIELDS INTEGER(FUNCTION, "func"), INTEGER(DEPTH, "depth")
#define ALLOCATION BEGINS, .fields = { OPTIONAL(SIZE, "bytes_alloc") }, .key = "ptr", .name = "{call_site}"
#define LOCK_KEY .key = "common_pid,lock_addr", .name = "{lock_addr}"
#define RPC_KEY .key = "task_id,client_id"
#define URB_ENQUEUE(device) { "xhci-hcd:xhci_urb_enqueue", BEGINS, .key = "urb", \
	.name = device " ep{epnum}{dir_in}-{type}" }
/* The top bits of a command's ID count the uses of its tag. */
#define NVME_KEY .key = "ctrl_id,qid,cid", .ignored_key_bits = 0xf000
/* Each hardware queue has tags of its own, and before Linux 5.19 no record has them. */
#define SCSI_RULES(event, ...) \
	{ "scsi:scsi_dispatch_cmd_" event, __VA_ARGS__, .name = "{opcode}", \
	  .key = "host_no,channel,id,lun,cmnd,driver_tag", .overlaps = true }, \
	{ "scsi:scsi_dispatch_cmd_" event, __VA_ARGS__, .name = "{opcode}", \
	  .key = "host_no,channel,id,lun,cmnd", .overlaps = true }
/* With IOSQE_CQE_SKIP_SUCCESS, a request that succeeds has no completion. */
#define URING_SUBMIT BEGINS, .fields = { OPTIONAL(FLAGS, "flags") }, .ignored_flags = 0x40
#define URING_HAS_MORE 0x2 /* IORING_CQE_F_MORE */
#define BLOCK_FIELDS { INTEGER(DEVICE, "dev"), INTEGER(ID, "sector"), INTEGER(SIZE, "nr_sector"), \
	STRING(FLAGS, "rwbs"), OPTIONAL(STATUS, "error") }

const struct span_kind span_kinds[] = {
	{ FTD_SPAN_RUN, "cpu", .is_task_state = true, .rules = RULES(
		{ "sched:sched_switch", BEGINS | ENDS, act_switch, {
			INTEGER(PREV_PID, "prev_pid"), STRING(PREV_COMM, "prev_comm"),
			OPTIONAL(PREV_PRIO, "prev_prio"), INTEGER(STATUS, "prev_state"),
			INTEGER(PID, "next_pid"), STRING(COMM, "next_comm"), OPTIONAL(PRIO, "next_prio") },
		  .also_begins = KIND(PREEMPTED) | SLEEPS, .also_ends = WAITS },
		{ "sched:sched_migrate_task", UPDATES, act_migrate,
		  { INTEGER(PID, "pid"), INTEGER(TARGET_CPU, "dest_cpu") } },
		{ "sched:sched_process_fork", UPDATES, act_fork, { INTEGER(PID, "child_pid") } },
		{ "task:task_newtask", UPDATES, act_fork, { INTEGER(PID, "pid") } },
		{ "sched:sched_process_exec", UPDATES, act_exec,
		  { INTEGER(PID, "old_pid"), STRING(COMM, "filename") } },
		{ "task:task_rename", UPDATES, act_describe,
		  { INTEGER(PID, "pid"), STRING(COMM, "newcomm") } },
		{ "sched:sched_pi_setprio", UPDATES, act_describe,
		  { INTEGER(PID, "pid"), INTEGER(PRIO, "newprio") } },
		{ "sched:sched_process_exit", UPDATES, act_exit }) },

	{ FTD_SPAN_WAKEUP, "wakeup", "wake-ups", "task", "tasks", SCHEDULER, RULES(
		{ "sched:sched_waking", WAKE, .also_ends = SLEEPS, .is_waking = true },
		{ "sched:sched_wakeup", WAKE, .also_ends = SLEEPS },
		{ "sched:sched_wakeup_new", WAKE, .is_new_task = true }),
	  .is_task_state = true },

	{ FTD_SPAN_PREEMPTED, "runnable", "waits for a CPU", "task", "tasks", SCHEDULER,
	  .includes = KIND(WAKEUP), .is_task_state = true },

	{ FTD_SPAN_BLOCKED, "blocked", "blocked sleeps", "task", "tasks", SCHEDULER,
	  .is_task_state = true },

	{ FTD_SPAN_SLEEP, .is_task_state = true },

	{ FTD_SPAN_SYSCALL, "syscall", "system calls", "call", "calls",
	  "raw_syscalls:sys_enter and raw_syscalls:sys_exit, or syscalls:*", RULES(
		{ "syscalls:sys_enter_*", BEGINS, act_enter_syscall, { OPTIONAL(ID, "__syscall_nr") } },
		{ "syscalls:sys_exit_*", ENDS, act_leave_syscall,
		  { OPTIONAL(ID, "__syscall_nr"), INTEGER(STATUS, "ret") } },
		{ "raw_syscalls:sys_enter", BEGINS, act_enter_syscall, { INTEGER(RAW_NUMBER, "id") } },
		{ "raw_syscalls:sys_exit", ENDS, act_leave_syscall,
		  { INTEGER(RAW_NUMBER, "id"), INTEGER(STATUS, "ret") } }),
	  .has_id = true, .has_result = true },

	{ FTD_SPAN_IRQ, "irq", "interrupts", "handler", "handlers",
	  "irq:irq_handler_entry and irq:irq_handler_exit", RULES(
		{ "irq:irq_handler_entry", ENTER(KEY("irq")), .name = "{name}" },
		{ "irq:irq_handler_exit", LEAVE(KEY("irq")) }),
	  .has_id = true },

	{ FTD_SPAN_VECTOR, "vector", "CPU interrupts", "vector", "vectors",
	  "irq_vectors:*, or ipi:ipi_entry and ipi:ipi_exit", RULES(
		{ "irq_vectors:*_entry", ENTER(KEY("vector")) },
		{ "irq_vectors:*_exit", LEAVE(KEY("vector")) },
		{ "ipi:*_entry", ENTER(KEY("reason")), .name = "{reason}" },
		{ "ipi:*_exit", LEAVE(KEY("reason")), .name = "{reason}" }),
	  .has_id = true },

	{ FTD_SPAN_SOFTIRQ, "softirq", "softirqs", "handler", "handlers",
	  "irq:softirq_entry and irq:softirq_exit", RULES(
		{ "irq:softirq_entry", ENTER(KEY("vec")), .name = "{vec}" },
		{ "irq:softirq_exit", LEAVE(KEY("vec")), .name = "{vec}" }),
	  .has_id = true },

	{ FTD_SPAN_WORK, "work", "work items", "function", "functions",
	  "workqueue:workqueue_execute_start and workqueue:workqueue_execute_end", RULES(
		{ "workqueue:workqueue_execute_start", ENTER(KEY("work"), INTEGER(FUNCTION, "function")) },
		{ "workqueue:workqueue_execute_end", LEAVE(KEY("work"), OPTIONAL(FUNCTION, "function")) }),
	  .has_id = true },

	{ FTD_SPAN_TIMER, "timer", "timer functions", "function", "functions",
	  "timer:timer_expire_entry and timer:timer_expire_exit, or the same for hrtimer", RULES(
		{ "timer:timer_expire_entry", ENTER(KEY("timer"), INTEGER(FUNCTION, "function")) },
		{ "timer:timer_expire_exit", LEAVE(KEY("timer")) },
		{ "timer:hrtimer_expire_entry", ENTER(KEY("hrtimer"), INTEGER(FUNCTION, "function")) },
		{ "timer:hrtimer_expire_exit", LEAVE(KEY("hrtimer")) }),
	  .has_id = true },

	{ FTD_SPAN_BLOCK, "block", "block requests", "device", "devices",
	  "block:block_rq_issue and block:block_rq_complete", RULES(
		{ "block:block_rq_issue", BEGINS, act_issue, BLOCK_FIELDS, .overlaps = true },
		{ "block:block_rq_requeue", UPDATES, act_requeue, BLOCK_FIELDS },
		{ "block:block_rq_complete", ENDS, act_complete, BLOCK_FIELDS },
		{ "ftrace:blktrace", BEGINS | ENDS, act_blk_tracer, {
			INTEGER(DEVICE, "device"), INTEGER(ID, "sector"), INTEGER(SIZE, "bytes"),
			INTEGER(FLAGS, "action"), INTEGER(STATUS, "error") } }),
	  .has_id = true, .has_result = true },

	{ FTD_SPAN_LOCK, "lock", "waits for a lock", "caller or lock", "callers and locks",
	  "lock:contention_begin and lock:contention_end, with a stacktrace trigger on the first", RULES(
		{ "lock:contention_begin", BEGINS, act_contend, { OPTIONAL(FLAGS, "flags") }, LOCK_KEY },
		{ "lock:contention_end", ENDS, act_acquire, { OPTIONAL(STATUS, "ret") }, LOCK_KEY },
		{ "ftrace:kernel_stack", STANDS_ALONE, act_name_caller,
		  { { FIELD_CALLERS, "caller", FTD_FIELD_ARRAY } } }),
	  .has_id = true, .has_result = true, .stays_in_task = true, .ranks_by_total = true },

	{ FTD_SPAN_RECLAIM, "reclaim", "stalls in reclaim", "reclaim", "kinds",
	  "vmscan:mm_vmscan_*_reclaim_begin and _end, or compaction:mm_compaction_begin and _end", RULES(
		{ "vmscan:mm_vmscan_*_reclaim_begin", BEGINS, .key = "common_pid" },
		{ "vmscan:mm_vmscan_*_reclaim_end", ENDS, .key = "common_pid" },
		{ "compaction:mm_*_begin", BEGINS, .key = "common_pid" },
		{ "compaction:mm_*_end", ENDS, .key = "common_pid" }),
	  .stays_in_task = true, .ranks_by_total = true },

	/* Either function frees an object of either kind. Linux 6.1 dropped the _node events. */
	{ FTD_SPAN_ALLOC, "alloc", "allocations", "call_site", "call sites",
	  "kmem:kmalloc* and kmem:kfree, and kmem:kmem_cache_*", RULES(
		{ "kmem:kmalloc", ALLOCATION },
		{ "kmem:kmalloc_node", ALLOCATION },
		{ "kmem:kmem_cache_alloc", ALLOCATION },
		{ "kmem:kmem_cache_alloc_node", ALLOCATION },
		{ "kmem:kfree", ENDS, .key = "ptr" },
		{ "kmem:kmem_cache_free", ENDS, .key = "ptr" }),
	  .has_id = true, .has_address = true },

	{ FTD_SPAN_RPC, "rpc", "RPC tasks", "procedure", "procedures",
	  "sunrpc:rpc_task_begin, sunrpc:rpc_request and sunrpc:rpc_task_end", RULES(
		{ "sunrpc:rpc_task_begin", BEGINS, RPC_KEY, .name = "unnamed" },
		{ "sunrpc:rpc_request", BEGINS, act_repeat, RPC_KEY, .name = "{progname}v{version} {procname}" },
		{ "sunrpc:rpc_task_end", ENDS, .fields = { INTEGER(STATUS, "status") }, RPC_KEY },
		{ "sunrpc:rpc_task_complete", UPDATES, act_cancel, RPC_KEY }), /* it found nothing to send */
	  .has_result = true, .is_request = true, .has_aftermath = true },

	{ FTD_SPAN_URB, "urb", "USB requests", "endpoint", "endpoints",
	  "xhci-hcd:xhci_urb_* and xhci-hcd:xhci_handle_event", RULES(
		URB_ENQUEUE("{devname}"),
		URB_ENQUEUE("slot {slot_id}"),
		URB_ENQUEUE("slot {slot}"),
		{ "xhci-hcd:xhci_urb_dequeue", UPDATES, act_fail, .key = "urb", .error = LINUX_ECANCELED },
		{ "xhci-hcd:xhci_urb_giveback", ENDS, act_give_back, {
			OPTIONAL(DEVICE, "slot_id"), OPTIONAL(ENDPOINT, "epnum"),
			OPTIONAL(IS_IN, "dir_in"), OPTIONAL(TYPE, "type") }, .key = "urb" },
		{ "xhci-hcd:xhci_handle_event", STANDS_ALONE, act_usb_event,
		  { INTEGER(STATUS, "field2"), INTEGER(FLAGS, "field3") } }),
	  .has_id = true, .has_result = true, .has_address = true, .is_request = true },

	{ FTD_SPAN_NVME, "nvme", "NVMe commands", "opcode", "opcodes",
	  "nvme:nvme_setup_cmd and nvme:nvme_complete_rq", RULES(
		{ "nvme:nvme_setup_cmd", BEGINS, NVME_KEY, .name = "{opcode} {fctype} {qid}",
		  .name_follows = "cmd=(" },
		{ "nvme:nvme_setup_cmd", BEGINS, NVME_KEY, .name = "{opcode}" },
		{ "nvme:nvme_complete_rq", ENDS, .fields = { INTEGER(STATUS, "status") }, NVME_KEY }),
	  .has_result = true, .has_status = true, .is_request = true },

	{ FTD_SPAN_SCSI, "scsi", "SCSI commands", "opcode", "opcodes",
	  "scsi:scsi_dispatch_cmd_*", RULES(
		SCSI_RULES("start", BEGINS),
		SCSI_RULES("error", UPDATES, act_cancel),
		SCSI_RULES("timeout", ENDS, .error = LINUX_ETIMEDOUT),
		SCSI_RULES("done", ENDS, .fields = { INTEGER(STATUS, "result") })),
	  .has_result = true, .has_status = true, .is_request = true },

	/*
	 * Since Linux 5.19 a completion has its request's address, or null if it is only one of a
	 * multishot's. Before that there is just user_data, which the program chooses.
	 */
	{ FTD_SPAN_URING, "uring", "io_uring requests", "opcode", "opcodes",
	  "io_uring:io_uring_submit_* and io_uring:io_uring_complete", RULES(
		{ "io_uring:io_uring_submit_req", URING_SUBMIT, .key = "req", .name = "{op_str}" },
		{ "io_uring:io_uring_submit_sqe", URING_SUBMIT, .key = "req", .name = "{op_str}" },
		{ "io_uring:io_uring_submit_sqe", URING_SUBMIT, .key = "ctx,user_data",
		  .name = "opcode {opcode}", .overlaps = true },
		{ "io_uring:io_uring_complete", ENDS, .key = "req",
		  .fields = { INTEGER(STATUS, "res"), INTEGER(UNREAD, "extra1") } },
		{ "io_uring:io_uring_complete", ENDS, .key = "ctx,user_data", .ignored_flags = URING_HAS_MORE,
		  .fields = { INTEGER(STATUS, "res"), OPTIONAL(FLAGS, "cflags") } }),
	  .has_id = true, .has_result = true, .has_address = true, .is_request = true },

	{ FTD_SPAN_KVM, "kvm", "exits from a guest", "reason", "reasons",
	  "kvm:kvm_exit and kvm:kvm_entry", RULES(
		{ "kvm:kvm_exit", BEGINS, .key = "common_pid", .name = "{exit_reason}" },
		{ "kvm:kvm_exit", BEGINS, .key = "common_pid", .name = "{ret} {esr_ec}" },
		{ "kvm:kvm_exit", BEGINS, .key = "common_pid" },
		{ "kvm:kvm_entry", ENDS, .key = "common_pid" }),
	  .stays_in_task = true, .ranks_by_total = true },

	{ FTD_SPAN_FENCE, "fence", "fences", "timeline", "timelines",
	  "dma_fence:dma_fence_emit and dma_fence:dma_fence_signaled", RULES(
		{ "dma_fence:dma_fence_emit", BEGINS, .key = "context,seqno", .name = "{timeline}" },
		{ "dma_fence:dma_fence_signaled", ENDS, .key = "context,seqno" }),
	  .has_id = true, .is_request = true },

	{ FTD_SPAN_TIMERLAT, "timerlat", "timer wake-ups", "context", "contexts",
	  "the timerlat tracer and osnoise:*, on a clock in ns", RULES(
		{ "ftrace:timerlat", IS_WHOLE, act_timerlat,
		  { INTEGER(SIZE, "timer_latency") }, .name = "{context}" },
		{ "osnoise:thread_noise", STANDS_ALONE, act_noise,
		  { INTEGER(SIZE, "duration"), INTEGER(PID, "pid"), STRING(COMM, "comm") } },
		{ "osnoise:*_noise", STANDS_ALONE, act_noise, { INTEGER(SIZE, "duration") } }),
	  .unit = 1 },

	{ FTD_SPAN_OSNOISE, "osnoise", "longest noises of samples", "CPU", "CPUs",
	  "the osnoise tracer, on a clock in ns", RULES(
		{ "ftrace:osnoise", IS_WHOLE, act_whole,
		  { INTEGER(SIZE, "max_sample"), INTEGER(PERIOD, "runtime") }, .name = "CPU {cpu}" }),
	  .unit = 1000 },

	{ FTD_SPAN_HWLAT, "hwlat", "hardware latencies", "CPU", "CPUs",
	  "the hwlat tracer, on a clock in ns", RULES(
		{ "ftrace:hwlat", IS_WHOLE, act_whole,
		  { INTEGER(SIZE, "duration"), INTEGER(OTHER_SIZE, "outer_duration") }, .name = "CPU {cpu}" }),
	  .unit = 1000 },

	/* bind.c gives act_marker to each event that can hold one. */
	{ FTD_SPAN_MARKER, "marker", "markers", "name", "names",
	  "markers, and write B|PID|NAME and E to trace_marker" },

	{ FTD_SPAN_CALL, "function", .has_id = true, .rules = RULES(
		{ "ftrace:funcgraph_entry", BEGINS, act_call, { CALL_FIELDS } },
		{ "ftrace:fgraph_retaddr_entry", BEGINS, act_call, { CALL_FIELDS } },
		{ "ftrace:funcgraph_exit", ENDS, act_return, { CALL_FIELDS,
			INTEGER(CALLTIME, "calltime"), INTEGER(RETTIME, "rettime") } }) },

	{ FTD_SPAN_CUSTOM, "custom", "spans", "key", "keys" },
};
/* clang-format on */

const struct span_kind *span_kind_of(enum ftd_span_kind id)
{
	const struct span_kind *kind = span_kinds;

	while (kind->id != id)
		kind++;
	return kind;
}
