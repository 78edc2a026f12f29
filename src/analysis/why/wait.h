/*
 * A wait: what one task did from one change of its state to the next, where, and for whom. A run is
 * kept as one too. It is a plain value, whose strings last as long as the analysis.
 */
#pragma once

#include "analysis/condition.h"

#define MAX_SUSPECTS 6

/* The kernel's priorities, of which the lower is the more urgent. */
#define FIRST_NORMAL_PRIORITY 100
#define DEFAULT_PRIORITY 120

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
