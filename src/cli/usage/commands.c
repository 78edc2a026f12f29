/* The table of commands. Each help, with its options, fits 24 lines of 80 columns. */
#include "cli/usage/usage.h"

#define READS                                                                                      \
	(GROUP_HELP | GROUP_INPUT | GROUP_SELECT | GROUP_CALLS | GROUP_TIMES | GROUP_REPORT |      \
	 GROUP_QUIET)
#define ANSWERS (READS | GROUP_FILE | GROUP_TABLE)
#define ANSWER_STATUSES "0 answered, 1 no answer, 2 wrong usage, 3 the capture is damaged"

/* clang-format off */
const struct command commands[] = {
	{ "", ACTION_DECODE,
	  .groups = READS | GROUP_CONTEXT | GROUP_COLUMNS | GROUP_FILE,
	  .outputs = "text json csv timeline perfetto dat capture",
	  .help =
	"Examples:\n"
	"  ftdecode CAPTURE | less        the kernel's own text. CAPTURE is a folder, a\n"
	"                                 trace.dat, vmcore, perf.data, text, tar, or -\n"
	"  ftdecode CAPTURE -o FILE       .txt .jsonl .csv .pftrace .json .dat, + .zst\n"
	"  ftdecode --cpu-dir per_cpu/ --formats events/ -e 'sched:*' --last 2s\n"
	"  ftdecode why CAPTURE           what went wrong, from the victim to the cause\n"
	"  ftdecode info CAPTURE          what is in it, lost, and damaged\n"
	"  ftdecode state CAPTURE         what each CPU and task was doing at the end\n"
	"  ftdecode latency CAPTURE       what waited or ran longest\n"
	"  ftdecode profile CAPTURE       where the kernel's time went\n"
	"  ftdecode count CAPTURE         records, grouped by any fields\n"
	"  ftdecode diff GOOD BAD         what changed between two captures\n"
	"  ftdecode save DIR              on the traced machine: copy the buffers\n",
	  .statuses = "0 decoded, 1 failed, 2 wrong usage, 3 written but input was damaged" },

	{ "info", ACTION_INFO, .groups = READS | GROUP_CONTEXT | GROUP_INFO,
	  .own_groups = GROUP_INFO | GROUP_REPORT,
	  .help =
	"Examples:\n"
	"  ftdecode info CAPTURE                     what is in it, lost, and damaged\n"
	"  ftdecode info CAPTURE --cpu 2 --last 1s   the same, of a selection\n"
	"  ftdecode info CAPTURE --events 'sched:*'  the formats, with their fields\n"
	"  ftdecode info events/acme --events        check formats before recording\n"
	"\n"
	"Shows the machine, each CPU's records, losses and damage, the busiest events and\n"
	"tasks, the last records, and which side files are missing. For a crash dump, it\n"
	"also shows the panic, and lists the buffers.\n",
	  .statuses = "0 whole, 1 failed, 2 wrong usage, 3 the capture is damaged" },

	{ "why", ACTION_ANSWER, FTD_ASK_WHY, ANSWERS, GROUP_TABLE | GROUP_REPORT, "text json csv",
	  .help =
	"Examples:\n"
	"  ftdecode why CAPTURE                      what went wrong?\n"
	"  ftdecode why CAPTURE --pid 174 --since 11.1 --until 11.4\n"
	"                                            where did that task's time go?\n"
	"\n"
	"Finds stalls, deadlocks, starved and throttled tasks, storms of interrupts, lock\n"
	"contention, leaks and OOM kills, the gravest first. Each is a chain from the\n"
	"victim to the cause. With one pid, it also splits that task's time into parts,\n"
	"following its wakers back.\n",
	  .statuses = ANSWER_STATUSES },

	{ "state", ACTION_ANSWER, FTD_ASK_STATE, ANSWERS | GROUP_STATE,
	  GROUP_STATE | GROUP_TABLE | GROUP_REPORT, "text json csv",
	  .help =
	"Examples:\n"
	"  ftdecode state CAPTURE                    what was everything doing?\n"
	"  ftdecode state CAPTURE --at 14.802531     the same, at an earlier moment\n"
	"  ftdecode state CAPTURE --comm 'kworker*' -o workers.csv\n"
	"\n"
	"Shows what each CPU was running, and whether each task was running, runnable\n"
	"(behind whom), blocked or asleep, with its open system call, markers and calls;\n"
	"then unfinished disk requests. The most suspicious come first.\n",
	  .statuses = ANSWER_STATUSES },

	{ "latency", ACTION_ANSWER, FTD_ASK_LATENCY, ANSWERS | GROUP_LATENCY | GROUP_COUNT,
	  GROUP_LATENCY | GROUP_COUNT | GROUP_TABLE | GROUP_REPORT, "text json csv",
	  "wakeup runnable blocked syscall irq vector softirq work timer block marker lock reclaim "
	  "alloc rpc urb nvme scsi uring kvm fence timerlat osnoise hwlat",
	  .help =
	"Examples:\n"
	"  ftdecode latency CAPTURE                  a line on each kind that it holds\n"
	"  ftdecode latency wakeup CAPTURE           who waited longest, and behind whom\n"
	"  ftdecode latency alloc CAPTURE --open --by call_site,comm --sum bytes_req\n"
	"  ftdecode latency syscall CAPTURE --pid 164 -o calls.csv\n"
	"\n"
	"Measures spans of one kind: count, total, median, 99th percentile and maximum\n"
	"for each group, a histogram, and the worst spans. CSV has a row for each span.\n",
	  .statuses = ANSWER_STATUSES },

	{ "profile", ACTION_ANSWER, FTD_ASK_PROFILE, ANSWERS,
	  GROUP_CALLS | GROUP_TABLE | GROUP_REPORT, "text json csv folded flame",
	  .help =
	"Examples:\n"
	"  ftdecode profile CAPTURE                  where did the kernel's time go?\n"
	"  ftdecode profile CAPTURE -o flame.svg     a flame graph, for a browser\n"
	"  ftdecode profile CAPTURE --under vfs_read -o stacks.folded\n"
	"\n"
	"From a call graph, shows each function's calls, and its total, self and longest\n"
	"time, with the time off the CPU apart. From the function tracer or from stack\n"
	"traces, it shows counts.\n",
	  .statuses = ANSWER_STATUSES },

	{ "count", ACTION_ANSWER, FTD_ASK_COUNT, ANSWERS | GROUP_COUNT,
	  GROUP_COUNT | GROUP_TABLE | GROUP_REPORT, "text json csv",
	  .help =
	"Examples:\n"
	"  ftdecode count CAPTURE --by event,cpu\n"
	"  ftdecode count CAPTURE -e kmalloc --by call_site --sum bytes_alloc\n"
	"  ftdecode count CAPTURE -e sys_exit_read --by comm --stats ret\n"
	"  ftdecode count CAPTURE -e sched_switch --by prev_comm,prev_state -o sleeps.csv\n"
	"\n"
	"Groups the selected records by the values of fields, and ranks the groups.\n"
	"'ftdecode info CAPTURE --events' lists the fields.\n",
	  .statuses = ANSWER_STATUSES },

	{ "diff", ACTION_ANSWER, FTD_ASK_DIFF, ANSWERS, GROUP_TABLE | GROUP_REPORT, "text json csv",
	  .help =
	"Examples:\n"
	"  ftdecode diff GOOD BAD                    what changed?\n"
	"  ftdecode diff old.dat new/ --comm postgres --last 2s\n"
	"\n"
	"Ranks what differs by more than noise between two captures: new failures, the\n"
	"groups of each kind of latency, functions' self times, tasks' shares of a CPU,\n"
	"and counts of events. It matches by name, so the two may differ in length, kind\n"
	"and kernel. Options apply to both.\n",
	  .statuses = "0 answered, 1 no answer, 2 wrong usage, 3 a capture is damaged" },

	{ "save", ACTION_SAVE, .groups = GROUP_HELP | GROUP_SAVE | GROUP_QUIET,
	  .own_groups = GROUP_SAVE | GROUP_QUIET,
	  .help =
	"Examples:\n"
	"  ftdecode save crash                   move what the buffers hold into crash/\n"
	"  ftdecode save run --follow            keep draining until Ctrl-C\n"
	"  ftdecode save wifi --instance wifi --snapshot\n"
	"  ftdecode-save crash                   the same command, as one static file\n"
	"\n"
	"Moves this machine's ftrace buffers into a new or empty folder, with the\n"
	"formats, task names and symbols that decoding needs. The kernel's buffers are\n"
	"empty afterwards. Tracing is paused meanwhile, then left as it was. Needs root.\n",
	  .statuses = "0 saved, even if records were lost, 1 failed, 2 wrong usage" },

	{ "help", ACTION_HELP, .groups = GROUP_HELP },
	{ 0 },
};
/* clang-format on */
