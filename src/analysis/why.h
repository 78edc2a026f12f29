/*
 * What went wrong. This watches the engine of spans, and keeps a little about each task: its wait,
 * its last long ones, and what is usual where it waits. When a wait proves long, it follows that
 * from task to task, and makes a finding if the chain ends in something wrong.
 *
 * Its maker frees it before the engine. All that it hands out lasts until then, and so do the
 * strings that a copy of a wait or a finding points to.
 */
#pragma once

#include "analysis/spans.h"
#include "kernel/tasks.h"

#define MAX_SUSPECTS 6
#define MAX_CHAIN 12
#define MAX_NOTABLES 4
#define MAX_OTHER_VICTIMS 3
#define MAX_FINDINGS 256

/* The kernel's priorities, of which the lower is the more urgent. */
#define FIRST_NORMAL_PRIORITY 100
#define DEFAULT_PRIORITY 120

/* ---- Waits ---- */

enum wait_kind {
	WAIT_UNKNOWN,
	WAIT_IDLE,      /* for time to pass, or for work from anyone */
	WAIT_POLL,      /* for any of several things */
	WAIT_RECEIVE,   /* for the other end of a pipe, a socket or a queue to write */
	WAIT_SEND,      /* and to read, since it is full */
	WAIT_CONDITION, /* on a futex that is no lock */
	WAIT_CHILD,     /* or for a thread to end */
	WAIT_SERVICE,   /* in the kernel, for a program that serves a page fault or a file system */
	WAIT_FROZEN,
	WAIT_FUTEX_LOCK,
	WAIT_FILE_LOCK,
	WAIT_KERNEL_LOCK,
};

static inline bool is_for_peer(enum wait_kind kind)
{
	return kind == WAIT_RECEIVE || kind == WAIT_SEND;
}

static inline bool is_lock(enum wait_kind kind)
{
	return kind >= WAIT_FUTEX_LOCK;
}

/* A stack trace, without the tracer's, the scheduler's and the entry code's frames. */
struct call_stack {
	const char *text;   /* "pipe_read < vfs_read < ksys_read" */
	const char *caller; /* the innermost function that is not a lock's own */
	enum wait_kind kind;
	bool is_kernel_thread;
};

/* Where a task waits. Any of it may be unknown, which is 0. */
struct wait_site {
	enum wait_kind kind : 8;
	bool is_untimed;       /* it is known to have no timeout */
	bool may_be_condition; /* a futex that is a lock only if another task has taken it */
	int32_t target;        /* the holder or the child, where the kernel names it */
	const char *call;
	uint64_t call_time;
	const struct call_stack *stack;
	const char *noun; /* for `object`: "a lock on inode" */
	uint64_t object;  /* a file descriptor, an inode or an address */
	uint64_t lock;    /* the key of its struct known_lock */
};

/* How we know that a task waits for another. */
enum basis {
	BASIS_NONE,
	BASIS_CPU,
	BASIS_HOLDER,
	BASIS_WAKER,
	/* The rest are inferences. */
	BASIS_PROBABLE_WAKER,
	BASIS_LAST_TAKER,
	BASIS_CHILD,
	BASIS_REQUEST,
	BASIS_USUAL_WAKER,
	BASIS_USUAL_WAKEE,
	BASIS_ELIMINATION,
};

static inline bool is_proven(enum basis basis)
{
	return basis <= BASIS_WAKER;
}

struct suspect {
	int32_t pid; /* 0 after the last */
	enum basis basis;
};

/* What became of a CPU while a task waited for it. */
struct cpu_share {
	uint32_t cpu;
	int32_t rival;   /* that ran longest, if the task was starved */
	uint8_t percent; /* of the wait that the rival took */
	bool is_throttled;
};

/* What one task did from one change of its state to the next, where, and for whom. Also a run. */
struct wait {
	uint64_t since, until;
	enum condition state;
	struct wait_site site;
	struct cpu_share share; /* if it is runnable */
	int32_t asked;          /* the task that it woke just before it slept */
	bool has_exited;        /* at `since` */
	bool is_open;
	bool began_earlier; /* than `since` */
	bool is_inferred;   /* records are missing that could have ended it */
	bool is_summary;    /* of many short waits and runs, most of which had this state */
	bool is_listed;     /* no record shows it begin, but a list of tasks has it */
	bool is_left_out;   /* by the selection */

	/* These are filled in only once it is long. */
	struct suspect suspects[MAX_SUSPECTS]; /* the likeliest first */
	bool is_unusual;                       /* for its place */
	int32_t only_peer; /* the one task that it has ever dealt with there, or 0 */
};

static inline uint64_t wait_length(const struct wait *wait)
{
	return wait->until - MIN(wait->since, wait->until);
}

/* ---- Findings ---- */

/* What is wrong at the end of a chain. */
enum trouble {
	TROUBLE_NONE,
	TROUBLE_BLOCKED,
	TROUBLE_LOCKED, /* asleep on a lock whose holder is not known */
	TROUBLE_DEADLOCK,
	TROUBLE_HOLDING,
	TROUBLE_SPINNING,
	TROUBLE_STARVED,
	TROUBLE_THROTTLED,
	TROUBLE_STOPPED,
	TROUBLE_FROZEN,
	TROUBLE_KILLED,
	TROUBLE_FAILING,
	TROUBLE_CONTENTION,
	TROUBLE_STORM,
	TROUBLE_LEAK,
	/* The kernel itself reports these, and they come first. */
	TROUBLE_LOCKUP,
	TROUBLE_OOM,
	TROUBLE_PANIC,
};

struct named_task {
	int32_t pid, priority;
	char comm[COMM_SIZE];
	bool is_kernel_thread;
};

/* A system call that keeps failing in one way. */
struct call_failure {
	const char *call;
	int error;
	uint32_t count;
	uint64_t last_time;
};

struct chain_link {
	struct named_task task;
	struct wait wait;
	enum basis basis; /* for the next link */
	char inside[64];  /* the marker, in quotes, or the work item that it is in; or empty */
};

/* Which findings a notable record bears on. */
enum bearing {
	BEARS_ON_ALL,
	BEARS_ON_BLOCKED,
	BEARS_ON_FROZEN,
	BEARS_ON_TARGET,
};

struct notable {
	struct period period; /* from its record until its effect was over; it is sorted by this */
	enum bearing bearing;
	struct named_task actor; /* pid 0 if there is none */
	int32_t target;
	char what[160]; /* with an actor, what that did: "called ioctl FIFREEZE" */
};

/* Interrupts, lock waits or allocations that have piled up. */
struct pile {
	const char *name;      /* "" if it is not known; NULL if nothing piled up */
	uint64_t count, total; /* in time or in bytes */
	uint64_t whole;        /* the time, or the count, that it is a share of */
	uint32_t cpu;
};

struct finding {
	enum trouble trouble;
	struct period period;
	bool is_open;
	enum trouble reported; /* the gravest that the kernel reports of it, if any */
	bool is_reported;      /* a watchdog names one of its tasks */
	uint64_t lost;         /* by all of its victims */
	struct chain_link chain[MAX_CHAIN];
	size_t length;
	size_t cycle_start;           /* of a deadlock: the link that the last one waits for */
	struct named_task oom_victim; /* pid 0 if there is none */
	struct call_failure failure;
	struct pile pile;
	struct notable notables[MAX_NOTABLES];
	size_t notable_count;
	struct named_task others[MAX_OTHER_VICTIMS]; /* victims that are not in the chain */
	size_t other_count;
	bool has_more_victims;
};

/* NULL if the task is not in the chain. */
const struct chain_link *finding_link(const struct finding *finding, int32_t pid);

struct diagnosis {
	/* That the selection has, the gravest first. If there is none, the first is zeroed. */
	struct finding findings[MAX_FINDINGS];
	size_t count;
	struct period period;    /* of the records */
	const char *panic;       /* its message; NULL if there was none */
	uint64_t panic_time;     /* 0 if unknown */
	struct task_list listed; /* by a dump or by `save` */
	uint64_t last_gap;       /* some records are missing before this time; 0 if none is */
	bool has_guessed_calls;  /* their names, since the architecture is not known */
	bool is_log_rough;       /* nothing ties the log's clock to the trace's */
};

/* Call it before the first record. Looking for leaks costs memory for each live allocation. */
struct why *why_new(struct spans *spans, bool finds_leaks, struct ftd_error *error);
/* Takes the variable, so that it serves as a cleanup function. It may hold NULL. */
void why_free(struct why **variable);

/*
 * Judges what is still open at `time`, which is where reading stopped. If it looks for leaks, this
 * finishes the engine. NULL on failure.
 */
const struct diagnosis *why_conclude(struct why *why, uint64_t time, struct ftd_error *error);
/* After that: the task's last wait or run, also by the list of tasks and the log. May be NULL. */
const struct wait *why_wait_of(const struct why *why, int32_t pid);
/* CONDITION_UNKNOWN for a task that has exited. */
enum condition listed_condition(const struct listed_task *listed);
