/*
 * What the engine knows at one moment: each CPU, each task, and the spans that they have open. The
 * engine owns all of it. Others may read it between two records, after spans_settle().
 *
 * A CPU is blind from its last record before a loss or damage to its first one after. A task that
 * is on a CPU depends on that CPU alone. One that is off could be run by any, so it is in doubt
 * once any CPU has been blind. To make that cheap, the engine counts such moments in a
 * `generation`, and a task is checked only when it is next looked at.
 */
#pragma once

#include "analysis/spans/kinds.h"
#include "text/line.h"

#define UNKNOWN_PRIORITY INT32_MAX
#define PAST_RUNS 512
#define RECENT_RECORDS 8
/* Past this, a sleeping task gives back what it can. Its sleep is made anew for the `end` hook. */
#define MAX_FULL_TASKS 4096

/* Of a record's common_flags. */
enum {
	FLAG_IRQS_OFF = 0x01,
	FLAG_HARD_INTERRUPT = 0x08,
	FLAG_SOFT_INTERRUPT = 0x10
};

/* The kinds of span that nest with each other in a task. */
enum stack {
	STACK_HANDLERS, /* interrupts and timers; on PREEMPT_RT some of them can be preempted */
	STACK_CALLS,
	STACK_WORK,
	STACK_SYSCALL,
	STACK_RAW_SYSCALL,
	STACK_MARKERS,
	STACK_COUNT,
};

/* The states of a task, as the answers name them. */
enum condition {
	CONDITION_UNKNOWN,
	CONDITION_RUNNING,
	CONDITION_RUNNABLE,
	CONDITION_BLOCKED,
	CONDITION_SLEEPING,
	CONDITION_STOPPED,
};

/* As JSON has them. */
static inline const char *condition_name(enum condition condition)
{
	static const char *const names[] = { "unknown", "running",  "runnable",
		                             "blocked", "sleeping", "stopped" };

	return names[condition];
}

static inline bool is_active(enum condition condition)
{
	return condition && condition != CONDITION_SLEEPING;
}

static inline bool is_asleep(enum condition condition)
{
	return condition >= CONDITION_BLOCKED;
}

/* A hook may be NULL. For `begin` and `end`, `record` is NULL if no record did that. */
struct span_watcher {
	uint32_t kinds;        /* FTD_SPAN_BIT values: the spans to hear of */
	bool wants_duplicates; /* both spans of a system call that is traced by name and raw */
	size_t note_size;      /* if it needs more than a word at span_note() */
	void *context;
	void (*begin)(void *context, const struct ftd_span *span, const struct ftd_record *record);
	void (*end)(void *context, const struct ftd_span *span, const struct ftd_record *record);
	/* Gets every record, loss and damage, once it has been paired. */
	void (*record)(void *context, const struct ftd_record *record);
	uint32_t skipped_kinds;    /* but not the records that begin and end these */
	struct span_watcher *next; /* in the engine's list of its copies */
};

struct open_span {
	struct ftd_span is;
	union {
		uint64_t key;          /* what the record that ends it must have */
		uint64_t queued_since; /* of a wait: in its present queue */
		struct open_span *next_spare;
	};
	union {
		uint64_t off_cpu_before; /* in a stack: its task's total when it began */
		uint64_t owner; /* paired by key: the serial of a task that must end it, or 0 */
		uint64_t longest_queued;
	};
	char *own_name;           /* freed with it */
	struct ftd_record *first; /* likewise: a watcher's copy of the record that began it */
	union {
		uint32_t queue;   /* of a wait: the CPU that it waited for longest */
		uint32_t sectors; /* of a block request: how many are still to complete */
		uint32_t lock_flags;
	};
	uint32_t generation, rivals;
	bool passes;         /* one of its records passes the selection's events and filter */
	bool began_unseen;   /* it was under way when it was first seen */
	bool is_duplicate;   /* a system call that was both named and raw, and has been told once */
	bool in_softirq : 1; /* a work item that a softirq runs */
	bool is_held : 1;    /* it has ended, but a rival has not: see keyed.c */
	bool may_be_retry : 1;
	bool has_caller : 1;     /* a wait for a lock is named for its caller, not for the lock */
	bool has_inner_wait : 1; /* for the spinlock at the start of its lock */
	bool knows_queue : 1;    /* sched_waking comes before the choice of CPU */
	bool awaits_wakeup : 1; /* sched_waking began the wait, and its sched_wakeup has not come */
	uint64_t note;          /* the rest of a longer one follows */
};

/* What a task has open beside its state. */
struct task_spans {
	struct open_span *stacks[STACK_COUNT]; /* the innermost span of each */
	struct open_span *returned;            /* in a graph of returns only: see calls.c */
	struct open_span *late_wakeup;         /* one that found it preempted on its way to sleep */
	uint64_t off_cpu;                      /* the task's total */
	struct task_spans *next_spare;
};

/* A trace may have a million of these, so it is kept small. */
struct traced_task {
	uint32_t serial; /* it tells the tasks of one pid apart */
	uint16_t last_cpu;
	enum condition
		condition : 3; /* the last that it was seen in, even if that is now in doubt */
	/* Of the system call that has just ended; else STACK_COUNT. */
	enum stack awaited_duplicate : 3;
	bool woken_by_interrupt : 1, is_exiting : 1, is_dead : 1, has_records : 1;
	bool is_untraced : 1; /* the capture would not show it running where it is queued */
	int32_t pid, priority;
	char comm[COMM_SIZE];
	char record_comm[COMM_SIZE]; /* as the line of its last record has it */
	union {
		struct traced_cpu *cpu; /* NULL while it is off */
		struct traced_task *next_spare;
	};
	/*
	 * Its run, wait or sleep; NULL if that is not known, or is a sleep that nothing watches.
	 * The model's blank_span stands in for a sleep that has been given back.
	 */
	struct open_span *state;
	struct task_spans *open; /* may be a shared, blank one while it is off */
	uint64_t last_time;      /* when its spans were last known to be open */
	uint64_t condition_since;
	/* When sched_waking found it on its CPU, perhaps on its way to sleep; else 0. */
	uint64_t early_waking;
	uint32_t generation;
	uint32_t lock_generation; /* in which its wait for a mutex last ended, plus 1 */
	uint32_t queue;           /* the CPU that it last waited for */
	int32_t waker;            /* the last */
	union {
		char waker_comm[COMM_SIZE]; /* during a wake-up */
		char sleep_comm[COMM_SIZE]; /* from the sleep that it gave back */
	};
};

struct past_run {
	uint64_t start, end;
	int32_t pid, priority;
	char comm[COMM_SIZE];
};

/* What has delayed timerlat's thread on one CPU since its timer's interrupt. */
struct noise {
	bool has_tasks; /* their noise is recorded, if only the idle task's */
	uint64_t generation;
	uint64_t timer, interrupts, tasks; /* the interrupt's own latency is 0 if it is not known */
	uint64_t longest;                  /* of the tasks' noises, and whose that was */
	int32_t pid;
	char comm[COMM_SIZE];
};

struct traced_cpu {
	uint16_t number;
	bool has_records;         /* anywhere in the capture */
	struct traced_task *task; /* NULL if it is not known */
	/* After sched_switch, the old task makes records until the switch has really happened. */
	struct traced_task *leaving;
	struct traced_task idle;
	int32_t idle_pid;  /* that the idle task's records have, which on Linux is 0 */
	bool has_switched; /* since its last gap */
	int32_t switched_to;
	uint32_t lanes, blind_lanes;
	enum ftd_loss loss; /* why it was last blind, if for a loss */
	bool is_damaged;    /* if for damage. With neither, its records were not kept. */
	uint64_t last_time;
	const struct ftd_event *last_event; /* NULL before its first record */
	struct past_run *runs;              /* a ring, if a watcher asks about waits */
	uint64_t run_count;
	struct recent_record {
		uint64_t hash, lanes; /* those that have given it */
	} recent[RECENT_RECORDS];     /* a ring, if it has several lanes */
	uint64_t recent_count;
	uint64_t last_lock; /* the key of the wait for a lock that began here last */
	struct noise noise;
	struct usb_failure {
		uint64_t generation, endpoint;
		int error; /* 0 once a request has taken it */
	} usb_failure;
};

/* What a function is in the stack of a task that waits. */
enum frame_role {
	FRAME_UNSEEN,
	FRAME_IS_CALLER,
	FRAME_LOCKS,
	FRAME_IS_SKIPPED, /* it traces or schedules */
};

struct known_function {
	uint64_t key;     /* an address */
	const char *name; /* or that address, if it has none */
	enum frame_role role;
	uint32_t note; /* for one watcher's own use; it starts as 0 */
};

struct model {
	const struct ftd_capture *capture;
	struct span_watcher *watchers[SPAN_KINDS], *record_watchers;
	uint32_t watched;         /* FTD_SPAN_BIT values: the kinds that any of them wants */
	struct bound_rule *rules; /* by event index */
	struct traced_cpu *cpus;  /* in order of number */
	size_t cpu_count;
	struct map tasks; /* pointers by pid, without the idle tasks */
	struct map keyed; /* pointers to open spans, by key */
	uint64_t now;
	uint32_t generation, serials, blind_lanes;
	uint64_t switches, missed_switches; /* the second: a task turned up with no switch to it */
	uint64_t gap_end;                   /* when a CPU last ceased to be blind */

	/* FTD_SPAN_BIT values: the kinds */
	uint32_t begun, ended;    /* whose events have appeared, */
	uint32_t abandoned;       /* that have had a span with no end, */
	uint32_t cut_kinds;       /* whose records an export may have left to pair wrongly, */
	uint32_t shortened_kinds; /* and whose beginnings it may have left out */

	bool has_block_events;       /* block_rq_issue was recorded */
	bool has_wakings;            /* sched_waking was recorded */
	bool may_have_wakings;       /* it has a format, and nothing yet shows that it was not */
	bool has_foreign_priorities; /* they are not on the scale of Linux */
	bool has_shifted_states;     /* prev_state is STATES_SHIFTED */
	bool has_returns_only;       /* its call graph has no entries */
	bool record_passes, out_of_memory;

	struct arena arena;
	struct traced_task *spare_tasks;
	struct task_spans *spare_task_spans;
	struct open_span *spare_spans, *ended_spans;
	bool keeps_ended; /* a watcher may set it, for spans to last until the next record */
	size_t note_size;
	struct open_span blank_span; /* copying this is quicker than clearing one */
	struct dictionary names;
	struct map functions;   /* of struct known_function */
	struct map known_names; /* pointers, by a hash of what each was made from */
	struct known_function no_function;
	struct columns columns;
	struct renderer *renderer;
	struct text printed;
};

/* Returns what was allocated. If that is NULL, the pass stops, and ends in an error. */
HOT_INLINE void *model_allocated(struct model *model, void *memory)
{
	if (UNLIKELY(!memory))
		model->out_of_memory = true;
	return memory;
}

/* Zeroed memory that lasts as long as the engine. */
static inline void *model_alloc(struct model *model, size_t size)
{
	return model_allocated(model, arena_alloc(&model->arena, size));
}

/* A span that a hook was given, with what only the engine's own watchers see. */
static inline struct open_span *as_open(const struct ftd_span *span)
{
	return (struct open_span *)span;
}

/* For a watcher's own use. Its first word starts as 0. Only one watcher of a kind may use it. */
static inline uint64_t *span_note(const struct ftd_span *span)
{
	return &as_open(span)->note;
}

static inline struct traced_task *task_find(const struct model *model, int32_t pid)
{
	return map_find_pointer(&model->tasks, (uint32_t)pid);
}

void task_init(struct traced_task *task, int32_t pid);
/* NULL if the capture has no such CPU. */
struct traced_cpu *cpu_find(const struct model *model, uint64_t number);

static inline bool model_has_switches(const struct model *model)
{
	return model->begun & KIND(RUN);
}

/* As when only some tasks are traced, which `perf record COMMAND` and set_event_pid do. */
static inline bool model_lacks_switches(const struct model *model)
{
	return model->missed_switches >= 3 && 4 * model->missed_switches >= model->switches;
}

/* The kinds whose ends are evidently not recorded, so that none is known to be open. */
static inline uint32_t model_endless_kinds(const struct model *model)
{
	return (model->abandoned | (model->abandoned & SLEEPS ? SLEEPS : 0)) & ~model->ended;
}

/* Whether any CPU has been blind since that generation. */
static inline bool model_doubts(const struct model *model, uint64_t generation)
{
	return model->blind_lanes || model->generation != generation;
}

/* ---- holder.c: who had the CPU while a task waited for it ---- */

struct holder {
	uint32_t cpu;
	int32_t pid, priority;
	char comm[COMM_SIZE];
	uint64_t time;       /* for how much of the wait */
	bool is_passed_over; /* the CPU went idle and did not run the task, as in throttling */
	/* The sum of the runs that were looked at, the idle ones, and those of higher priority. */
	uint64_t seen, idle, higher;
};

/*
 * The task that ran longest from `wait`'s start to `end`, on that CPU. Until the CPU last went
 * idle, no task was in the way. Only its last PAST_RUNS runs are looked at. False if none is in the
 * wait.
 */
bool holder_of(const struct model *model, const struct ftd_span *wait, uint32_t cpu_number,
               uint64_t end, struct holder *holder);

/* ---- names.c. The model keeps one copy of each name, and without memory gives "". ---- */

const char *model_keep_name(struct model *model, struct view name);
struct known_function *model_add_function(struct model *model, uint64_t address);

/* It moves at the next call. */
HOT_INLINE struct known_function *model_function(struct model *model, uint64_t address)
{
	struct known_function *known = map_find(&model->functions, address, sizeof(*known));

	return LIKELY(known) ? known : model_add_function(model, address);
}

/* Calls are too many to name as they come. This names one and its parents; false without memory. */
bool model_name_calls(struct model *model, const struct ftd_span *span);
/* Writes the filter that passes the records with the same key as this one, once it is paired. */
void model_key_filter(const struct model *model, const struct ftd_record *record, char *room,
                      size_t size);

#define SHORT_NAME 56

/* Appends a name for people to read: cut to SHORT_NAME bytes, and on one line. */
void put_short_name(struct text *out, const char *name);

/* An interrupt or a timer with its kind: "irq 9 acpi", "softirq RCU". */
struct handler_title {
	char text[64];
};

struct handler_title handler_title(const struct ftd_span *span);

/* ---- locks.c ---- */

/* The kernel's LCB_F_ flags. */
enum {
	LOCK_SPINS = 1 << 0,
	LOCK_READS = 1 << 1,
	LOCK_WRITES = 1 << 2,
	LOCK_IS_RT = 1 << 3,
	LOCK_IS_PERCPU = 1 << 4,
	LOCK_IS_MUTEX = 1 << 5,
};

/* Of a wait, as "mutex" or "spinlock". */
const char *lock_type_name(const struct ftd_span *span);
enum frame_role frame_role_of(const char *function);
