/* What `why` concludes. The analysis owns each finding, and the strings that it points to. */
#pragma once

#include "analysis/why/wait.h"

#define MAX_CHAIN 12
#define MAX_NOTABLES 4
#define MAX_OTHER_VICTIMS 3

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
	int32_t pid;
	char comm[COMM_SIZE];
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
	int32_t priority;
	bool is_kernel_thread;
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
	struct period period; /* from its record until its effect was over */
	enum bearing bearing;
	struct named_task actor; /* pid 0 if there is none */
	int32_t target;
	char what[160]; /* with an actor, what that did: "called ioctl FIFREEZE" */
};

/* Interrupts, lock waits or allocations that have piled up. */
struct pile {
	char name[80];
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
