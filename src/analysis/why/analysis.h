/* The inside of the analysis, for the files that implement analysis/why.h. It owns its parts. */
#pragma once

#include "analysis/why.h"
#include "analysis/why/thresholds.h"
#include "analysis/why/top_tasks.h"

#define PLACES 8
#define PAST_WAITS 3
#define KEPT_EXITS 1024
#define KEPT_NOTABLES 256
#define CLONE_SHARES_MEMORY 0x100

/* What a task's earlier sleeps in one place were like. */
struct wait_history {
	uint64_t key, last_time;
	uint64_t longest, longest_by_task;
	uint32_t count, by_tasks; /* the rest were ended by interrupts */
	uint32_t requests;        /* began just after it woke a task */
	struct top_tasks peers;   /* that ended them, or that it woke through the same descriptor */
};

/* From the end of one sleep in state S to the start of the next. */
struct busy_period {
	uint64_t since;
	uint64_t running, runnable, blocked;
	uint64_t longest_runnable, longest_blocked;
	struct cpu_share share; /* of those longest waits */
	struct wait_site site;
};

struct throttling {
	struct wait wait; /* from the first such wait to the last */
	uint64_t time;
};

struct lock_range {
	uint64_t first, last;
	bool is_shared;
};

/* What is known of a task only once it makes a call, wakes or is woken, or gets a signal. */
struct task_detail {
	uint32_t sleeps, timed_sleeps; /* in state S, and those that an interrupt ended */
	struct timed_out {
		uint64_t place, since; /* 0 unless its last sleep was a timeout */
		int32_t asked;
	} timed_out;

	/* Where it will wait if it sleeps now: in its system call, and for a lock within that. */
	struct wait_site call, lock;
	struct lock_range range; /* that it wants of a file lock */
	struct top_tasks wakees;
	uint64_t last_woken_time;
	struct call_failure failure;
	int32_t signaller;  /* that last sent it a signal that can stop or kill it */
	uint64_t kill_time; /* of the last that can kill, which it may have handled */
	uint64_t oom_time;  /* when the OOM killer chose it, until that is a finding */
};

/* A trace may have a million of these, so what one points to is allocated only when needed. */
struct watched_task {
	struct named_task is;
	int32_t priority;
	int32_t process; /* shared by tasks that share memory; 0 if it is older than the trace */
	int32_t parent, child; /* its latest */
	int32_t last_woken;    /* or the peer that it last wrote to */
	char first_comm[COMM_SIZE];
	uint64_t born; /* 0 if it is older than the trace */
	uint64_t cpus; /* a bit for each that it has run on, modulo 64 */
	uint32_t runs, past_count;
	uint8_t place_count;
	bool is_kernel_thread, is_reported;
	bool is_forking, shares_memory; /* with the task that it is making */
	bool is_freezing; /* its next sleep is in the freezer, if it is in no system call */

	struct wait wait;
	struct task_detail *detail; /* see detail_of() and edit_detail() */
	struct busy_period *busy;   /* NULL while it sleeps */
	struct throttling *throttling;
	struct wait *past;           /* a ring of its last PAST_WAITS long ones */
	struct wait_history *places; /* up to PLACES */
};

struct watched_cpu {
	uint64_t gap_end;    /* of its latest missing records */
	struct storm *storm; /* NULL before its first interrupt */
};

/* The log's account of a task that a watchdog found or, with no state, of an OOM kill. */
struct watchdog_report {
	struct named_task task;
	enum condition state;
	uint64_t time, length;
	const struct call_stack *stack;
};

struct log_scan {
	LIST(struct watchdog_report) reports;
	struct text frames; /* of the last report, a line for each, while they come */
	bool takes_frames;
	bool has_log;
	struct named_task oopsed; /* the task of the latest stack dump */
};

struct why {
	struct spans *spans;
	const struct model *model;
	struct facts *facts;
	struct diagnosis diagnosis;
	uint64_t now;
	bool has_selection, finds_leaks, has_wakings, is_concluded, out_of_memory;
	struct arena arena;

	struct watched_task idle; /* takes what is noted of idle tasks, and its wait stays blank */
	struct task_detail idle_detail;
	struct map tasks;          /* pointers by pid */
	int32_t exits[KEPT_EXITS]; /* a ring of the tasks that have exited and are still kept */
	uint64_t exit_count;
	struct watched_cpu *cpus;  /* as in the model */
	struct record_rule *rules; /* by event index */
	struct map calls, stacks, locks, contentions, allocation_sites;
	struct notable notables[KEPT_NOTABLES]; /* a ring */
	uint64_t notable_count;
	int32_t freezer; /* the task that last froze a cgroup */
	uint64_t freeze_time;
	const char *likely_architecture; /* by the last system calls that were signs of one */
	unsigned signs_seen;
	int32_t last_sleeper;
	uint64_t last_sleep_time, last_throttled;
	struct log_scan log;
	struct task_list listed;
	LIST(struct finding) findings;
};

/* Passes on the result of an allocation, and notes a failure. */
static inline void *allocated(struct why *why, void *memory)
{
	why->out_of_memory |= !memory;
	return memory;
}

HOT_INLINE struct watched_task *watched_find(const struct why *why, int32_t pid)
{
	return map_find_pointer(&why->tasks, (uint32_t)pid);
}

static inline const struct task_detail *detail_of(const struct watched_task *task)
{
	static const struct task_detail none;

	return task->detail ? task->detail : &none;
}

/* If memory runs out, the change is lost. */
static inline struct task_detail *edit_detail(struct why *why, struct watched_task *task)
{
	if (UNLIKELY(!task->detail))
		task->detail = allocated(why, calloc(1, sizeof(*task->detail)));
	return task->detail ? task->detail : &why->idle_detail;
}

static inline bool is_sending_signal(const struct watched_task *task)
{
	return detail_of(task)->call.call && ends_with(detail_of(task)->call.call, "kill");
}

/* ---- tasks.c: each task's changes of state ---- */

struct watched_task *watched_add(struct why *why, int32_t pid, const char *comm);

/* Finds or adds it. NULL for an idle task, and if memory runs out. */
HOT_INLINE struct watched_task *watched_get(struct why *why, int32_t pid, const char *comm)
{
	struct watched_task *task = pid > 0 ? watched_find(why, pid) : NULL;

	return LIKELY(task) || pid <= 0 ? task : watched_add(why, pid, comm);
}

void watched_set_parent(struct why *why, struct watched_task *parent, int32_t pid);
void watched_drop_busy_period(struct watched_task *task);
void watched_exit(struct why *why, struct watched_task *task);
void watched_begin_state(struct why *why, const struct ftd_span *span,
                         const struct ftd_record *record);
void watched_end_state(struct why *why, const struct ftd_span *span,
                       const struct ftd_record *record);
/* Brings its wait up to now, once reading has stopped. */
void watched_settle(struct why *why, struct watched_task *task);
/*
 * What it did for at least half of the period. If no one thing took that long, this is false, and
 * the wait is its latest.
 */
bool watched_wait_during(const struct why *why, const struct watched_task *task,
                         struct period period, struct wait *wait);
void watched_free_all(struct why *why);

/* ---- calls.c and stacks.c: where a task waits, from system calls and stacks ---- */

void site_enter_call(struct why *why, const struct ftd_span *span, const struct ftd_record *record);
void site_leave_call(struct why *why, const struct ftd_span *span);
/* `functions` has a line for each, the innermost first. These are NULL if no frame is left. */
const struct call_stack *stack_of_names(struct why *why, struct view functions);
const struct call_stack *stack_of_record(struct why *why, struct value callers);
void site_set_stack(struct watched_task *task, const struct call_stack *stack);

/* ---- records.c: the records that begin and end no span ---- */

bool records_init(struct why *why);
void records_note(struct why *why, const struct ftd_record *record);

/* ---- locks.c: who holds each lock ---- */

/* The task holds that much of the lock. If `held` is NULL, it has only likely just had it. */
void lock_take(struct why *why, uint64_t key, int32_t pid, const struct lock_range *held);
void lock_release(struct why *why, uint64_t key, int32_t pid, struct lock_range range);
/* Notes whether a wait on a futex was as on a lock, and tells whether all so far have been. */
bool lock_note_futex(struct why *why, uint64_t key, bool looks_like_lock);
void lock_add_holders(const struct why *why, const struct watched_task *task, struct wait *wait);

/* ---- history.c: what is usual for a task ---- */

/* Timeouts in a row are one wait, in a place where a task usually comes first. */
void history_resume_wait(struct watched_task *task);
/* `waker` is 0 for an interrupt. */
void history_note_wait(struct why *why, struct watched_task *task, const struct wait *wait,
                       int32_t waker);
void history_note_waking(struct why *why, struct watched_task *task,
                         const struct watched_task *woken);
/* The task is about to write to the descriptor of its call. */
void history_note_sending(struct why *why, struct watched_task *task);
void history_add_suspects(const struct watched_task *task, struct wait *wait);

/* ---- suspects.c: for whom a task waits ---- */

void suspect_add(struct wait *wait, int32_t pid, enum basis basis);
/* `waker` has pid 0 for an interrupt, and while the wait is open. */
void suspects_find(const struct why *why, const struct watched_task *task, struct wait *wait,
                   struct suspect waker);
/* The task on whose behalf the record woke another; pid 0 if it was a timer or a device. */
struct suspect waker_of(const struct why *why, const struct ftd_record *record, int32_t woken);
/* For a wait of the task's that ends now, or is still open. */
struct cpu_share share_of_cpu(const struct why *why, const struct watched_task *task,
                              const struct ftd_span *wait, uint32_t queue);

/* ---- chains.c: whether a wait is wrong ---- */

void chain_judge(struct why *why, const struct watched_task *task, const struct wait *wait);
/* Makes a finding of its throttled waits if they add up to one, and forgets them. */
void chain_judge_throttling(struct why *why, struct watched_task *task);
/* Appends a link, which the chain must have room for. */
struct chain_link *chain_add(struct finding *finding, const struct watched_task *task,
                             const struct wait *wait);

/* ---- storms.c and piles.c: what adds up ---- */

void storm_note(struct why *why, const struct ftd_span *span);
void storms_conclude(struct why *why);
/* `site` has the lock, its stack, or both. `caller` may be NULL. */
void contention_note(struct why *why, int32_t pid, const struct wait_site *site, const char *caller,
                     struct period wait);
void contentions_conclude(struct why *why);
void allocation_note(struct why *why, const struct ftd_span *span);
void allocations_conclude(struct why *why);

/* ---- reports.c: what the kernel's log and a list of tasks say ---- */

bool reports_read(struct why *why, struct ftd_error *error);
void report_note_message(struct why *why, uint64_t time, struct view text);
/* Adds what they say of the tasks that were in their state by now. */
void reports_apply(struct why *why);
/* Forgets the state of each task that the list does not vouch for. */
void reports_forget_unlisted(struct why *why);
void report_oom_kill(struct why *why, struct named_task victim, uint64_t time);
void report_judge_oom_kill(struct why *why, struct watched_task *task);
void reports_conclude(struct why *why);

/* ---- findings.c: keeping, merging and ranking ---- */

/* It is kept until KEPT_NOTABLES others have come. `actor` may be NULL. */
PRINTF_LIKE(4)
struct notable *notable_add(struct why *why, enum bearing bearing, const struct watched_task *actor,
                            const char *format, ...);
void finding_add_victim(struct finding *finding, const struct named_task *task);
void finding_add(struct why *why, struct finding *finding);
/* Adds one whose period is that of a wait, and whose chain is its task. That may be NULL. */
void finding_add_for(struct why *why, struct finding *finding, const struct watched_task *task,
                     const struct wait *wait);
void findings_rank(struct why *why);
