/*
 * The kinds of span. Each is one row of the table in kinds.c: its names, and the rules that say
 * which events begin and end it. docs/internals.md shows how to add one.
 */
#pragma once

#include "base/error.h"

#define KIND(name) FTD_SPAN_BIT(FTD_SPAN_##name)
#define WAITS (KIND(WAKEUP) | KIND(PREEMPTED))
#define SLEEPS (KIND(BLOCKED) | KIND(SLEEP))
#define TASK_STATES (KIND(RUN) | WAITS | SLEEPS)
#define SPAN_KINDS (FTD_SPAN_HWLAT + 1)
#define ALL_SPAN_KINDS (UINT32_MAX >> (32 - SPAN_KINDS)) /* a set of them is a uint32_t */

/* The errors that rules stand for. This machine's numbers need not be the traced kernel's. */
enum {
	LINUX_EPIPE = 32,
	LINUX_ENOSR = 63,
	LINUX_EPROTO = 71,
	LINUX_EOVERFLOW = 75,
	LINUX_EILSEQ = 84,
	LINUX_ETIMEDOUT = 110,
	LINUX_ECANCELED = 125,
};

/* Actions know a record's fields by what they hold, whatever its event calls them. */
enum field_role {
	FIELD_PID, /* these three are of the task that the record is about */
	FIELD_COMM,
	FIELD_PRIO,
	FIELD_PREV_PID,
	FIELD_PREV_COMM,
	FIELD_PREV_PRIO,
	FIELD_TARGET_CPU,
	FIELD_STATUS,
	FIELD_FLAGS,
	FIELD_ID,         /* a number, an address or a sector */
	FIELD_RAW_NUMBER, /* of a system call that is not traced by name */
	FIELD_FUNCTION,
	FIELD_DEPTH,
	FIELD_CALLERS,
	FIELD_SIZE, /* in bytes, sectors or time */
	FIELD_OTHER_SIZE,
	FIELD_PERIOD,
	FIELD_DEVICE,
	FIELD_ENDPOINT,
	FIELD_IS_IN,
	FIELD_TYPE,
	FIELD_UNREAD, /* only the kernels that have it follow the rule */
	FIELD_CALLTIME,
	FIELD_RETTIME,
	FIELD_ROLES
};

/* What a record does to spans of its rule's kind. */
enum rule_effect {
	UPDATES = 0,
	BEGINS = 1 << 0,
	ENDS = 1 << 1,
	STANDS_ALONE = 1 << 2, /* it pairs with no other record, so no cut can mislead it */
	IS_WHOLE = BEGINS | ENDS | STANDS_ALONE,
};

struct hit;

/* An action does that to the model. The comments name the files that explain them. */
typedef void action_fn(const struct hit *hit);

action_fn act_begin, act_end, act_repeat, act_fail, act_cancel;       /* keyed.c */
action_fn act_issue, act_requeue, act_complete, act_blk_tracer;       /* block.c */
action_fn act_contend, act_acquire, act_name_caller;                  /* locks.c */
action_fn act_usb_event, act_give_back;                               /* usb.c */
action_fn act_whole, act_timerlat, act_noise;                         /* noise.c */
action_fn act_switch, act_wake, act_migrate, act_fork, act_describe;  /* scheduler.c */
action_fn act_exec;                                                   /* exec.c */
action_fn act_enter_syscall, act_leave_syscall;                       /* syscalls.c */
action_fn act_enter_handler, act_leave_handler, act_marker, act_exit; /* stacks.c */
action_fn act_call, act_return;                                       /* calls.c */

/* Of a kind's rules for one event, the first whose fields are all there applies. */
struct span_rule {
	const char *event; /* "system:name", with at most one '*' */
	enum rule_effect effect;
	action_fn *act; /* NULL for act_begin or act_end, which suit most kinds */
	struct rule_field {
		enum field_role role;
		const char *name;
		enum ftd_field_kind kind;
		bool is_optional; /* if another is missing, the rule does not apply */
	} fields[7];
	uint32_t also_begins, also_ends; /* other kinds */
	bool is_waking, is_new_task;     /* which of the events of a wake-up it is */

	const char *key; /* fields, with commas between them. "cpu" and "common_pid" always work. */
	/* The span's name, with "{field}" for a field as it prints. NULL for what '*' matched. */
	const char *name;
	const char *name_follows;  /* or, if the record's line has this, the word after it */
	uint64_t ignored_key_bits; /* of the key's last field */
	uint64_t ignored_flags;    /* a record with any of these in FLAGS does nothing */
	/* Several with one key may be under way. If not, a second shows that the first is over. */
	bool overlaps;
	int error; /* the errno that the event stands for */
};

struct span_kind {
	enum ftd_span_kind id;
	/* What `latency` and `diff` call it, its spans, and their groups. */
	const char *name, *plural, *group, *groups;
	const char *events;            /* to enable, in words; NULL if it is not on offer */
	const struct span_rule *rules; /* the last has no event */
	uint32_t includes;             /* other kinds that `latency` counts with it */
	bool is_task_state;            /* a run, a wait or a sleep */
	bool has_id, has_result;       /* these members of its spans are worth showing */
	bool stays_in_task;            /* the task that begins one ends it */
	bool has_address;              /* its key starts with one, and a null one is no span */
	bool is_request;    /* other events have its key too, so that selects its records */
	bool has_aftermath; /* and some of those follow its end */
	bool has_status;    /* its result is no errno, and any but 0 is a failure */
	bool ranks_by_total;
	uint32_t unit; /* of act_whole's lengths, in ns */
};

/* In the order in which `latency` lists them. */
extern const struct span_kind span_kinds[SPAN_KINDS];

const struct span_kind *span_kind_of(enum ftd_span_kind id);
