/* The inside of the analysis, for the files that implement analysis/why.h. It owns its parts. */
#pragma once

#include "analysis/why.h"
#include "analysis/why/thresholds.h"

#define TOP_TASKS 4
#define RECORD_FIELDS 6
#define FRAMES_TEXT 4096
#define KEPT_EXITS 1024
#define KEPT_NOTABLES 256
#define KEPT_REPORTS 1024
#define MANY_TASKS 4096 /* past this, only those that may matter are kept, and none is searched */

/* The few tasks that have most of something. The one with the least makes way for a new one. */
struct top_tasks {
	struct task_amount {
		int32_t pid;
		uint64_t amount;
	} tasks[TOP_TASKS];
};

/* From the end of one sleep in state S to the start of the next. */
struct busy_period {
	uint64_t since;
	uint64_t time[CONDITION_STOPPED + 1], longest[CONDITION_STOPPED + 1]; /* by state */
	struct cpu_share share; /* of the longest wait for a CPU */
	struct wait_site site;  /* of the longest in state D */
};

struct lock_range {
	uint64_t first, last;
	bool is_shared;
};

struct watched_task {
	struct named_task is;
	struct wait wait;
	uint64_t cpus; /* a bit for each that it has run on, modulo 64 */
	uint32_t runs;
	bool has_dealings; /* it has made a call, woken a task, been forked or the like */
	bool is_reported;  /* by a watchdog */

	int32_t process; /* shared by tasks that share memory; 0 if it is older than the trace */
	int32_t parent, child; /* its latest */
	uint64_t born;         /* 0 if it is older than the trace */
	char first_comm[COMM_SIZE];
	bool is_forking, shares_memory; /* with the task that it is making */

	/* Where it will wait if it sleeps now: in its system call, and for a lock within that. */
	struct wait_site call, lock;
	struct lock_range range; /* that it wants of a file lock */
	bool is_freezing;        /* its next sleep is in the freezer, if it is in no system call */
	struct call_failure failure;
	int32_t signaller;  /* that last sent it a signal that can stop or kill it */
	uint64_t kill_time; /* of the last that can kill, which it may have handled */
	uint64_t oom_time;  /* when the OOM killer chose it, until that is a finding */

	bool is_busy; /* that period is under way */
	struct busy_period busy;
	struct wait throttled; /* from the first such wait to the last */
	uint64_t throttled_time;
	struct wait *past; /* a ring of its last long ones */
	struct wait_history *places;
	uint32_t past_count, place_count;
	uint32_t sleeps, timed_sleeps; /* in state S, and those that an interrupt ended */
	struct timed_out {
		uint64_t place, since; /* 0 unless its last sleep was a timeout */
		int32_t asked;
	} timed_out;
	struct top_tasks wakees;
	int32_t last_woken; /* or the peer that it last wrote to */
	uint64_t last_woken_time;
};

/* The log's account of a task that a watchdog found or, with no state, of an OOM kill. */
struct watchdog_report {
	struct named_task task;
	enum condition state;
	uint64_t time, length;
	const struct call_stack *stack;
};

struct watched_hit;

/* What an event's records tell, if they begin and end no span. */
struct record_rule {
	bool is_bound;
	void (*note)(const struct watched_hit *hit); /* NULL if they tell nothing */
	const struct ftd_field *fields[RECORD_FIELDS];
	size_t count;
};

struct why {
	struct spans *spans;
	struct model *model; /* which has our memory, and notes a lack of it */
	struct facts *facts;
	uint64_t now;
	bool has_wakings, has_log, is_concluded;

	struct map tasks;          /* pointers by pid */
	struct watched_task idle;  /* takes what is noted of the tasks that are not kept */
	int32_t exits[KEPT_EXITS]; /* a ring of the tasks that have exited and are still kept */
	uint64_t exit_count;
	int32_t freezer; /* the task that last froze a cgroup */
	uint64_t freeze_time;
	int32_t last_sleeper;
	uint64_t last_sleep_time, last_throttled;
	const char *likely_architecture; /* by the last system calls that were signs of one */
	unsigned signs_seen;

	struct record_rule *rules; /* by event index */
	struct map calls, stacks, locks, contentions, allocation_sites;

	struct watchdog_report reports[KEPT_REPORTS]; /* a ring */
	size_t report_count;
	struct text frames; /* of the last report, a line for each, while they come */
	char frames_room[FRAMES_TEXT + TEXT_SLACK];
	bool takes_frames;
	struct named_task oopsed; /* the task of the log's latest stack dump */

	struct notable notables[KEPT_NOTABLES]; /* a ring */
	uint64_t notable_count;
	struct diagnosis diagnosis;
	struct watched_cpu {
		uint64_t gap_end;    /* of its latest missing records */
		struct storm *storm; /* NULL before its first interrupt */
	} cpus[];                    /* as in the model */
};

HOT_INLINE struct watched_task *watched_find(const struct why *why, int32_t pid)
{
	return map_find_pointer(&why->tasks, (uint32_t)pid);
}

static inline bool is_sending_signal(const struct watched_task *task)
{
	return task->call.call && ends_with(task->call.call, "kill");
}

static inline struct period wait_period(const struct wait *wait)
{
	return (struct period){ wait->since, wait->until };
}

/* ---- tasks.c: each task's changes of state ---- */

/* Finds or adds a task that has dealings. NULL for an idle task, and if memory runs out. */
struct watched_task *watched_get(struct why *why, int32_t pid, const char *comm);
void watched_free(struct watched_task *task);
void watched_set_parent(struct why *why, struct watched_task *parent, int32_t pid);
void watched_begin_state(struct why *why, const struct ftd_span *span,
                         const struct ftd_record *record);
void watched_end_state(struct why *why, const struct ftd_span *span,
                       const struct ftd_record *record);
void watched_exit(struct why *why, struct watched_task *task);
/* Once reading has stopped, these bring all waits up to now, and judge them. */
void watched_settle(struct why *why);
void watched_judge(struct why *why);
/*
 * What it did for at least half of the period. If no one thing took that long, this is false, and
 * the wait is its latest.
 */
bool watched_wait_during(const struct why *why, const struct watched_task *task,
                         struct period period, struct wait *wait);

/* ---- sites.c: where a task waits, from system calls and stacks ---- */

void site_enter_call(struct why *why, const struct ftd_span *span, const struct ftd_record *record);
void site_leave_call(struct why *why, const struct ftd_span *span);
/* `frames` has a line for each, the innermost first. These are NULL if no frame is left. */
const struct call_stack *stack_of_text(struct why *why, struct view frames);
const struct call_stack *stack_of_record(struct why *why, struct view callers);
void site_set_stack(struct watched_task *task, const struct call_stack *stack);

/* ---- records.c: the records that begin and end no span ---- */

void records_note(struct why *why, const struct ftd_record *record);

/* ---- history.c: what is usual for a task ---- */

void top_tasks_add(struct top_tasks *top, int32_t pid, uint64_t amount);
/* Of all of them, if `pid` is 0. */
uint64_t top_tasks_amount(const struct top_tasks *top, int32_t pid);
struct task_amount top_tasks_first(const struct top_tasks *top);
/* Timeouts in a row are one wait, in a place where a task usually comes first. */
void history_resume_wait(struct watched_task *task);
/* Its sleep has ended. `waker` is 0 for an interrupt. */
void history_note_sleep(struct why *why, struct watched_task *task, int32_t waker);
void history_note_waking(struct why *why, struct watched_task *task, struct named_task woken);
/* The task is about to write to the descriptor of its call. */
void history_note_sending(struct why *why, struct watched_task *task);
void history_add_suspects(const struct watched_task *task, struct wait *wait);

/* ---- suspects.c: for whom a task waits ---- */

/* The task holds that much of the lock. If `held` is NULL, it has only likely just had it. */
void lock_take(struct why *why, uint64_t key, int32_t pid, const struct lock_range *held);
void lock_release(struct why *why, uint64_t key, int32_t pid, struct lock_range range);
/* Notes whether a wait on a futex was as on a lock, and tells whether all so far have been. */
bool lock_note_futex(struct why *why, uint64_t key, bool looks_like_lock);
void suspect_add(struct wait *wait, int32_t pid, enum basis basis);
/* `waker` has pid 0 for an interrupt, and while the wait is open. */
void suspects_find(const struct why *why, const struct watched_task *task, struct wait *wait,
                   struct suspect waker);
/* The task on whose behalf the record woke another; pid 0 if it was a timer or a device. */
struct suspect waker_of(const struct why *why, const struct ftd_record *record, int32_t woken);
/* For a wait of the task's that ends now, or is still open. */
struct cpu_share share_of_cpu(const struct why *why, const struct watched_task *task,
                              const struct ftd_span *wait, uint32_t queue);

/* ---- chains.c: whether a task's wait is wrong ---- */

void chain_judge(struct why *why, const struct watched_task *task, const struct wait *wait);

/* ---- piles.c: what adds up ---- */

void storm_note(struct why *why, const struct ftd_span *span);
void storms_conclude(struct why *why);
/* The wait's site has the lock, its stack, or both. `caller` may be NULL. */
void contention_note(struct why *why, int32_t pid, const struct wait *wait, const char *caller);
void contentions_conclude(struct why *why);
void allocation_note(struct why *why, const struct ftd_span *span);
void allocations_conclude(struct why *why);

/* ---- reports.c: what the kernel's log and a list of tasks say ---- */

bool reports_read(struct why *why, struct ftd_error *error);
void report_note_message(struct why *why, uint64_t time, struct view text);
void report_oom_kill(struct why *why, int32_t pid, const char *comm, uint64_t time);
/* Adds what they say of the tasks that were in their state by now. */
void reports_apply(struct why *why);
void report_panic(struct why *why);

/* ---- findings.c: keeping, merging and ranking ---- */

/* It is kept until KEPT_NOTABLES others have come. `actor` may be NULL. */
PRINTF_LIKE(4)
struct notable *notable_add(struct why *why, enum bearing bearing, const struct watched_task *actor,
                            const char *format, ...);
void finding_add_victim(struct finding *finding, const struct named_task *task);
/* Its period is the wait's. Unless `task` is NULL, that wait of the task's joins its chain. */
void finding_add(struct why *why, struct finding *finding, const struct watched_task *task,
                 const struct wait *wait);
void findings_rank(struct diagnosis *diagnosis);
