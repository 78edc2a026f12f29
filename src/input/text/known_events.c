/* The first spelling of each is the kernel's, and exports print by the one that a trace has. */
#include "input/text/patterns.h"

/* A row leaves out the spellings that it does not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* clang-format off */
#define REQUEST "%{dev}D %{rwbs}s "
#define SECTORS "(%{cmd}s) %{sector}u + %{nr_sector}d "
#define FILE_LOCK(link) "fl=%p dev=%{s_dev}E ino=%{i_ino}X " link " fl_owner=%{owner}p" \
	" fl_pid=%{pid}l fl_flags=%{flags}s fl_type=%{type}K fl_start=%l fl_end=%l ret=%d"
#define TASK_PAIR(arrow) "%{prev_pid}d:%{prev_prio}d:%{prev_state}s " arrow " [%{next_cpu}d] " \
	"%{next_pid}d:%{next_prio}d:%{next_state}s %{next_comm}c"
#define RPC_TASK "task:%{task_id}s@%{client_id}s "
#define URB "ep%{epnum}d%{dir_in}s-%{type}s: urb %p pipe %u slot %d length %{actual}d/%{length}d"
#define NVME(rest) { "nvme%{ctrl_id}d: disk=%s, qid=%d, cmdid=%{cid}d, " rest, \
	"nvme%{ctrl_id}d: qid=%d, cmdid=%{cid}d, " rest }
#define SCSI_COMMAND(tags) "host_no=%d channel=%d id=%d lun=%d data_sgl=%d prot_sgl=%d prot_op=%s " \
	tags "cmnd=(%{opcode}s %{arguments}s raw=%{cmnd}s)"
/* NOLINTNEXTLINE(bugprone-macro-parentheses): strings are joined */
#define SCSI(rest) { SCSI_COMMAND("driver_tag=%d scheduler_tag=%d ") rest, SCSI_COMMAND("") rest }
#define RING "ring %{ctx}p, "
#define NOISE "start %s duration %u ns"

const size_t nameless_event_count = 7;

const struct known_event known_events[] = {
	{ "ftrace", "function", { "%{ip}f <-%{parent_ip}f", "%{ip}f(%{arguments}s) <-%{parent_ip}f",
	                          "%{ip}f <-- %{parent_ip}f", "%{ip}f" } },
	{ "ftrace", "timerlat", { "#%{seqnum}d context %C timer_latency %u ns" } },
	{ "ftrace", "hwlat",
	  { "#%{seqnum}d inner/outer(us): %{duration}u/%{outer_duration}u ts:%{tv_sec}l.%{tv_nsec}l" } },
	{ "ftrace", "osnoise",
	  { "%{runtime}u %{noise}u %{available}s %{max_sample}u %{hw_count}d %{nmi_count}d"
	    " %{irq_count}d %{softirq_count}d %{thread_count}d" } },
	{ "ftrace", "raw_data", { "# %{id}x buf:%s" } },
	{ "ftrace", "context_switch", { TASK_PAIR("==>") } },
	{ "ftrace", "wakeup", { TASK_PAIR("  +") } },

	{ "ftrace", "print", { "%{ip}f: %{buf}s", "%{buf}s" } },
	{ "ftrace", "@(kernel_stack|user_stack|funcgraph_entry|funcgraph_exit)" },

	{ "sched", "sched_switch",
	  { "prev_comm=%c prev_pid=%d prev_prio=%d prev_state=%T ==> next_comm=%c next_pid=%d next_prio=%d",
	    "prev_comm=%c prev_pid=%d prev_prio=%d prev_state=%T next_comm=%c next_pid=%d next_prio=%d",
	    "%{prev_comm}c:%{prev_pid}d [%{prev_prio}d] %{prev_state}T ==> %{next_comm}c:%{next_pid}d [%{next_prio}d]" } },
	{ "sched", "sched_@(waking|wakeup|wakeup_new)",
	  { "comm=%c pid=%d prio=%d target_cpu=%d",
	    "comm=%c pid=%d prio=%d success=%d target_cpu=%d",
	    "%{comm}c:%{pid}d [%{prio}d] CPU:%{target_cpu}d",
	    "%{comm}c:%{pid}d [%{prio}d] success=%d CPU:%{target_cpu}d",
	    "%{comm}c:%{pid}d [%{prio}d]<CANT FIND FIELD>success CPU:%{target_cpu}d" } },
	{ "sched", "sched_migrate_task", { "comm=%c pid=%d prio=%d orig_cpu=%d dest_cpu=%d" } },
	{ "sched", "sched_process_fork",
	  { "comm=%{parent_comm}c pid=%{parent_pid}d child_comm=%c child_pid=%d",
	    "parent_comm=%c parent_pid=%d child_comm=%c child_pid=%d" } },
	{ "sched", "sched_process_exec", { "filename=%s pid=%d old_pid=%d" } },
	{ "sched", "sched_@(process_exit|process_free|process_wait|pi_setprio|stat_*)",
	  { "comm=%c pid=%d" } },
	{ "sched", "sched_blocked_reason", { "pid=%d iowait=%{io_wait}d caller=%F" } },
	{ "sched", "sched_*" },
	{ "task", "task_newtask", { "pid=%d comm=%c clone_flags=%x oom_score_adj=%d" } },
	{ "task", "task_rename", { "pid=%d oldcomm=%c newcomm=%c oom_score_adj=%d",
	                           "oldcomm=%c newcomm=%c oom_score_adj=%d" } },
	{ "signal", "signal_generate",
	  { "sig=%d errno=%d code=%d comm=%c pid=%d grp=%{group}d res=%{result}d" } },
	{ "signal", "signal_deliver", { "sig=%d errno=%d code=%d sa_handler=%x sa_flags=%x" } },
	{ "oom", "@(mark_victim|oom_score_adj_update)" },
	{ "cgroup", "cgroup_*" },
	{ "printk", "console", { "%{msg}s" } },
	{ "power", "cpu_@(idle|frequency)", { "state=%u cpu_id=%d" } },
	{ "power", "cpu_frequency_limits", { "min=%{min_freq}u max=%{max_freq}u cpu_id=%d" } },
	{ "power", "suspend_resume" },

	{ "raw_syscalls", "sys_enter", { "NR %{id}l (%{args}A)" } },
	{ "raw_syscalls", "sys_exit", { "NR %{id}l = %{ret}l" } },
	{ "syscalls", "sys_exit_*", { "%{ret}R" } },
	{ "syscalls", "sys_enter_*" },

	{ "irq", "irq_handler_entry", { "irq=%d name=%s" } },
	{ "irq", "irq_handler_exit", { "irq=%d ret=%h" } },
	{ "irq", "softirq_@(entry|exit|raise)", { "vec=%V" } },
	{ "ipi", "ipi_@(entry|exit)", { "(%{reason}k)" } },
	{ "ipi", "ipi_@(raise|send_cpu|send_cpumask)" },
	{ "workqueue", "workqueue_execute_@(start|end)",
	  { "work struct %{work}p: function %f", "work struct %{work}p" } },
	{ "workqueue", "workqueue_*" },
	{ "timer", "timer_expire_entry", { "timer=%p function=%f" } },
	{ "timer", "timer_expire_exit", { "timer=%p" } },
	{ "timer", "hrtimer_expire_entry", { "hrtimer=%p function=%f", "hrtimer=%p now=%l function=%f" } },
	{ "timer", "hrtimer_start", { "hrtimer=%p function=%f" } },
	{ "timer", "hrtimer_expire_exit", { "hrtimer=%p" } },
	{ "timer", "@(timer_*|hrtimer_*|itimer_*|tick_stop)" },

	{ "block", "block_rq_@(issue|insert|merge)",
	  { REQUEST "%{bytes}d " SECTORS "[%{comm}c]",
	    REQUEST "%{bytes}d " SECTORS "%{ioprio}s [%{comm}c]" } },
	{ "block", "block_rq_@(complete|requeue|error)",
	  { REQUEST SECTORS "[%{error}d]", REQUEST SECTORS "%{ioprio}s [%{error}d]" } },
	{ "block", "block_*" },

	{ "lock", "contention_begin", { "%{lock_addr}p (flags=%L)" } },
	{ "lock", "contention_end", { "%{lock_addr}p (ret=%d)" } },
	{ "mmap_lock", "mmap_lock_acquire_returned",
	  { "mm=%p memcg_id=%u write=%b success=%b", "mm=%p memcg_path=%s write=%b success=%b" } },
	{ "mmap_lock", "mmap_lock_*", { "mm=%p memcg_id=%u write=%b", "mm=%p memcg_path=%s write=%b" } },
	{ "filelock", "@(flock|posix)_lock_inode",
	  { FILE_LOCK("fl_blocker=%{blocker}p"), FILE_LOCK("fl_next=%p") } },

	{ "kmem", "@(kmalloc|kfree|kmem_cache_alloc|kmem_cache_free)?(_node)",
	  { "call_site=%F ptr=%p", "(%{call_site}F) call_site=%{address}s ptr=%p" } },
	{ "kmem", "@(mm_page_*|rss_stat)" },
	{ "vmscan", "mm_vmscan_*" },
	{ "compaction", "mm_compaction_*" },

	{ "sunrpc", "rpc_task_@(begin|end)", { RPC_TASK "flags=%s runstate=%s status=%d action=%f" } },
	{ "sunrpc", "rpc_request", { RPC_TASK "%{progname}sv%{version}d %{procname}s (%{async}s)" } },
	{ "xhci-hcd", "xhci_urb_*", { URB, "%{devname}s " URB } },
	{ "xhci-hcd", "xhci_*" },
	{ "nvme", "nvme_setup_cmd",
	  NVME("nsid=%u, flags=%X, meta=%{metadata}X, cmd=(%{opcode}s %{cdw10}s)") },
	{ "nvme", "nvme_complete_rq", NVME("res=%{result}X, retries=%d, flags=%X, status=%X") },
	{ "scsi", "scsi_dispatch_cmd_@(start|error)", SCSI("") },
	{ "scsi", "scsi_dispatch_cmd_@(done|timeout)", SCSI(" result=(%S)") },
	{ "io_uring", "io_uring_submit_@(req|sqe)",
	  { RING "req %p, user_data %X, opcode %{op_str}s, flags %X",
	    RING "req %p, op %{opcode}d, data %{user_data}X", RING "op %{opcode}d, data %{user_data}X" } },
	{ "io_uring", "io_uring_complete",
	  { RING "req %p, user_data %X, result %{res}d, cflags %X", RING "user_data %X, result %{res}d" } },
	{ "kvm", "kvm_exit",
	  { "vcpu %{vcpu_id}d reason %{exit_reason}s rip %{guest_rip}X",
	    "reason %{exit_reason}s rip %{guest_rip}X", "%{ret}s: HSR_EC: %X (%{esr_ec}s)" } },
	{ "kvm", "kvm_entry" },
	{ "dma_fence", "dma_fence_*" },

	{ "osnoise", "thread_noise", { "%{comm}c:%{pid}d " NOISE } },
	{ "osnoise", "irq_noise", { "%{desc}s:%{vector}d " NOISE } },
	{ "osnoise", "@(softirq|nmi)_noise" },

	{ "irq_vectors", "*_@(entry|exit)", { "vector=%d" } },
};
/* clang-format on */
const size_t known_event_count = ARRAY_SIZE(known_events);
