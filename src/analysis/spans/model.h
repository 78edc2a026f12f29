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

#include "analysis/spans.h"
#include "analysis/spans/rules.h"
#include "base/dictionary.h"
#include "base/lines.h"
#include "text/line.h"

#define UNKNOWN_PRIORITY INT32_MAX
#define WAITS (KIND(WAKEUP) | KIND(PREEMPTED))
#define SLEEPS (KIND(BLOCKED) | KIND(SLEEP))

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

#define STACK_MASK 7U /* for a bit-field of 3 */

struct open_span {
	struct ftd_span is;
	uint64_t note; /* span_note() finds it here */
	union {
		uint64_t key; /* what the record that ends it must have */
		struct open_span *next_spare;
	};
	uint64_t generation;
	union {
		uint64_t off_cpu_before; /* in a stack: its task's total when it began */
		uint64_t owner; /* paired by key: the serial of a task that must end it, or 0 */
	};
	char *own_name;
	union {
		uint32_t queue;   /* of a wait: the CPU that it waited for longest */
		uint32_t sectors; /* of a block request: how many are still to complete */
		uint32_t lock_flags;
	};
	uint32_t rivals;
	bool passes;       /* one of its records passes the selection's events and filter */
	bool began_unseen; /* it was under way when it was first seen */
	bool is_duplicate; /* a system call that was both named and raw, and has been told once */
	bool in_softirq;   /* a work item that a softirq runs */
	bool is_held;      /* it has ended, but a rival has not: see keyed.c */
	bool may_be_retry;
	bool has_caller;     /* a wait for a lock that is named for its caller, not for the lock */
	bool has_inner_wait; /* for the spinlock at the start of its lock */
};

/* A runnable task's place. */
struct queueing {
	uint32_t cpu;
	bool is_certain;    /* sched_waking comes before the choice of CPU */
	bool is_untraced;   /* the capture would not show it running where it was queued */
	bool awaits_wakeup; /* sched_waking began the wait, and its sched_wakeup has not come */
	uint64_t since, longest;
};

/* In a graph of returns only: calls at one depth whose caller has not yet returned. */
struct returned_calls {
	int32_t depth;
	uint64_t start, time; /* the first one's calltime, and the sum of their durations */
};

typedef LIST(struct returned_calls) returned_list;

/* A trace may have a million of these, so it is kept small. */
struct traced_task {
	uint32_t serial; /* it tells the tasks of one pid apart */
	uint16_t last_cpu;
	/* Of the system call that has just ended; else STACK_COUNT. */
	enum stack awaited_duplicate : 3;
	bool woken_by_interrupt : 1, is_exiting : 1, is_dead : 1, has_records : 1;
	bool is_stopped : 1; /* it last left its CPU in state T or t */
	/* The last state that it was seen in, even if that is now in doubt. */
	bool has_last_state : 1;
	enum ftd_span_kind last_state : 5;
	int32_t pid, priority;
	char comm[COMM_SIZE];
	char record_comm[COMM_SIZE]; /* as the line of its last record has it */
	union {
		struct traced_cpu *cpu; /* NULL while it is off */
		struct traced_task *next_spare;
	};
	/* Its run, wait or sleep; NULL if that is not known, or is a sleep that nothing watches. */
	struct open_span *state;
	struct open_span *late_wakeup;         /* one that found it preempted on its way to sleep */
	struct open_span *stacks[STACK_COUNT]; /* the innermost span of each */
	uint64_t last_time;                    /* when its spans were last known to be open */
	uint64_t generation, off_cpu;
	struct queueing queueing;
	/* When sched_waking found it on its CPU, perhaps on its way to sleep; else 0. */
	uint64_t early_waking;
	/* In which its wait for a mutex last ended, plus 1. If it wraps, it only doubts more. */
	uint32_t lock_generation;
	int32_t waker; /* the last */
	char waker_comm[COMM_SIZE];
	uint64_t last_state_since;
};

struct past_run {
	uint64_t start, end;
	int32_t pid, priority;
	char comm[COMM_SIZE];
};

#define PAST_RUNS 512
#define RECENT_RECORDS 8

/* A record, and the lanes of its CPU that have given it. */
struct recent_record {
	uint64_t hash, lanes;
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
	bool has_switched; /* since its last gap */
	int32_t switched_to;
	uint32_t lanes, blind_lanes;
	enum ftd_loss loss; /* why it was last blind, if for a loss */
	bool is_damaged;    /* if for damage. With neither, its records were not kept. */
	uint64_t last_time;
	const struct ftd_event *last_event; /* NULL before its first record */
	struct past_run *runs;              /* a ring, if a watcher asks about waits */
	uint64_t run_count;
	struct recent_record recent[RECENT_RECORDS]; /* a ring, if it has several lanes */
	uint64_t recent_count;
	uint64_t last_lock; /* the key of the wait for a lock that began here last */
	struct noise noise;
	struct usb_failure {
		uint64_t generation, endpoint;
		int error; /* 0 once a request has taken it */
	} usb_failure;
};

struct model {
	const struct ftd_capture *capture;
	LIST(struct span_watcher) watchers;
	uint32_t watched;        /* FTD_SPAN_BIT values: the kinds that any of them wants */
	struct traced_cpu *cpus; /* in order of number */
	size_t cpu_count;
	struct map tasks;    /* pointers by pid, without the idle tasks */
	struct map returned; /* pointers to a returned_list, by the address of its task */
	struct map keyed;    /* pointers to open spans, by key */
	uint64_t generation, now;
	uint32_t serials;
	uint64_t switches, missed_switches; /* the second: a task turned up with no switch to it */
	uint32_t blind_lanes;
	uint32_t cut_kinds;       /* FTD_SPAN_BIT values; see cuts.c */
	bool has_block_events;    /* block_rq_issue was recorded */
	uint32_t shortened_kinds; /* likewise: an export may have left out their beginnings */
	bool has_wakings;         /* sched_waking was recorded */
	bool may_have_wakings;    /* it has a format, and nothing yet shows that it was not */
	uint64_t gap_end;         /* when a CPU last ceased to be blind */
	struct state_bits state_bits;
	bool has_foreign_priorities; /* they are not on the scale of Linux */
	bool has_returns_only;       /* its call graph has no entries */
	uint32_t begun, ended;       /* FTD_SPAN_BIT values: the kinds whose events have appeared */
	uint32_t abandoned;          /* and those that have had a span with no end */
	uint32_t shown;              /* and those whose records a `record` hook wants */
	bool has_begin_hooks;
	bool record_passes, out_of_memory;
	struct arena arena;
	struct traced_task *spare_tasks;
	struct open_span *spare_spans, *ended_spans;
	bool keeps_ended;
	struct open_span blank_span; /* copying this is quicker than clearing one */
	struct dictionary names;
	struct map functions, syscalls, printed_values, frame_roles;
	struct columns columns;
	struct renderer *renderer;
	struct text printed;
};

/* One hit of a tracepoint: its record, with the rule, CPU and task that the engine found for it. */
struct hit {
	struct model *model;
	const struct ftd_record *record;
	const struct bound_rule *rule;
	struct traced_cpu *cpu;
	struct traced_task *task;
};

HOT_INLINE uint64_t hit_integer(const struct hit *hit, unsigned place)
{
	const struct ftd_field *field = hit->rule->fields[place];

	return field ? record_integer(hit->record, field) : 0;
}

/* Of a record's common_flags. */
enum {
	FLAG_IRQS_OFF = 0x01,
	FLAG_HARD_INTERRUPT = 0x08,
	FLAG_SOFT_INTERRUPT = 0x10
};

static inline bool hit_has_flag(const struct hit *hit, unsigned flags)
{
	return hit->record->data[COMMON_FLAGS_OFFSET] & flags;
}

static inline struct view hit_string(const struct hit *hit, unsigned place)
{
	return value_string(record_bytes(hit->record, hit->rule->fields[place]));
}

/* An integer's value, or a hash of anything else. */
static inline uint64_t field_hash(const struct ftd_record *record, const struct ftd_field *field)
{
	if (field->kind == FTD_FIELD_INTEGER)
		return record_integer(record, field);
	struct value bytes = record_bytes(record, field);

	return view_hash(field->kind == FTD_FIELD_STRING
	                         ? value_string(bytes)
	                         : (struct view){ (const char *)bytes.bytes, bytes.size });
}

static inline uint64_t hash_fields(uint64_t hash, const struct ftd_record *record,
                                   const struct ftd_field *const *fields, size_t count)
{
	for (size_t i = 0; i < count; i++)
		hash = fields[i] ? scatter(hash) + field_hash(record, fields[i]) : hash;
	return hash;
}

static inline bool model_has_switches(const struct model *model)
{
	return model->begun & FTD_SPAN_BIT(FTD_SPAN_RUN);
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

/* Whether a record that began one of that kind may be missing. */
static inline bool model_may_lack_begin(const struct model *model, enum ftd_span_kind kind)
{
	return model->generation || model->shortened_kinds & FTD_SPAN_BIT(kind);
}

/* Whether any CPU has been blind since that generation. */
static inline bool model_doubts(const struct model *model, uint64_t generation)
{
	return model->blind_lanes || model->generation != generation;
}
