/*
 * The kinds of span. Each is one row of the table in kinds.c: its names, and the rules that say
 * which events begin and end it. docs/internals.md shows how to add one.
 */
#pragma once

#include "base/error.h"

#define KIND(name) FTD_SPAN_BIT(FTD_SPAN_##name)
#define MAX_SPAN_KINDS 32 /* a set of them is a uint32_t of FTD_SPAN_BIT values */
#define RULE_FIELDS 7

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

/* What a record does. The table in bind.c gives each its function. */
enum action {
	ACT_NONE,
	/* Pairing by key, which suits most kinds (keyed.h) */
	ACT_BEGIN,
	ACT_END,
	ACT_REPEAT, /* names the open span; if there is none, its request is being tried again */
	ACT_FAIL,   /* gives the open span the rule's error */
	ACT_CANCEL, /* the open span is over, and was no request: it was refused, or never sent */
	ACT_WHOLE,  /* one record, made at the span's end, holds its length */
	ACT_ISSUE,
	ACT_REQUEUE,
	ACT_COMPLETE,
	ACT_BLK_TRACER, /* any of those three */
	ACT_CONTEND,
	ACT_ACQUIRE,
	ACT_NAME_CALLER,
	ACT_USB_EVENT,
	ACT_GIVE_BACK,
	ACT_TIMERLAT,
	ACT_NOISE,
	/* The states of tasks (tasks.h) */
	ACT_SWITCH,
	ACT_WAKING,
	ACT_WAKEUP,
	ACT_FIRST_WAKEUP,
	ACT_MIGRATE,
	ACT_FORK,
	ACT_EXIT,
	ACT_EXEC,
	ACT_DESCRIBE, /* a new name or priority */
	/* Spans that nest in a task (stacks.h) */
	ACT_ENTER_SYSCALL,
	ACT_LEAVE_SYSCALL,
	ACT_ENTER_HANDLER,
	ACT_LEAVE_HANDLER,
	ACT_MARKER,
	ACT_CALL,
	ACT_RETURN,
	ACT_COUNT,
};

/* The places of a rule's fields, for each group of actions. */
enum {
	KEYED_BYTES,
	KEYED_STATUS,
	KEYED_FLAGS,
	KEYED_REQUIRED /* never read: only the kernels that have it follow the rule */
};
enum {
	USB_SLOT = KEYED_REQUIRED,
	USB_ENDPOINT,
	USB_IS_IN,
	USB_TYPE
};
enum {
	TRB_STATUS,
	TRB_CONTROL
};
enum {
	WHOLE_LENGTH,
	WHOLE_OTHER_LENGTH, /* the greater counts */
	WHOLE_PERIOD        /* in which it lies, if that is not just before the record */
};
enum {
	NOISE_LENGTH,
	NOISE_PID,
	NOISE_COMM
};
enum {
	STACK_CALLERS
};
enum {
	BLOCK_DEVICE,
	BLOCK_ERROR = KEYED_STATUS,
	BLOCK_SECTOR,
	BLOCK_SECTORS,
	BLOCK_FLAGS
};
enum {
	SWITCH_PREV_PID,
	SWITCH_PREV_COMM,
	SWITCH_PREV_PRIO,
	SWITCH_STATE,
	SWITCH_PID,
	SWITCH_COMM,
	SWITCH_PRIO
};
enum {
	TASK_PID,
	TASK_CPU,
	TASK_COMM,
	TASK_PRIO,
	TASK_WAS_WOKEN
};
enum {
	SYSCALL_RESULT,
	SYSCALL_NUMBER,
	SYSCALL_RAW_NUMBER
};
enum {
	HANDLER_KEY,
	HANDLER_FUNCTION,
	HANDLER_NAME
};
enum {
	CALL_FUNCTION,
	CALL_DEPTH,
	CALL_CALLTIME,
	CALL_RETTIME
};

struct rule_field {
	const char *name;
	enum ftd_field_kind kind;
	bool is_optional; /* if another is missing, the rule does not apply to that kernel */
};

/* What it means if a span begins while another with its key is open. */
enum key_reuse {
	REUSE_RESTARTS, /* the first one's end was not recorded */
	REUSE_OVERLAPS, /* both may be under way, and then their ends cannot be told apart */
};

/* Of a kind's rules for one event, the first whose fields are all there applies. */
struct span_rule {
	const char *event; /* "system:name", with at most one '*' */
	enum action action;
	struct rule_field fields[RULE_FIELDS];

	/* The rest is for pairing by key. */
	const char *key; /* fields, with commas between them. "cpu" and "common_pid" always work. */
	/* The span's name, with "{field}" for a field as it prints. NULL for what '*' stands for.
	 */
	const char *name;
	const char *name_follows;  /* or, if the record's line has this, the word after it */
	uint64_t ignored_key_bits; /* of the key's last field */
	uint64_t ignored_flags;    /* a record with any of these in KEYED_FLAGS does nothing */
	enum key_reuse reuse;
	int error; /* the errno that the event stands for */
};

struct span_kind {
	enum ftd_span_kind id;
	/* What `latency` calls it, its spans, and their groups. NULL if it is not offered there. */
	const char *name, *plural, *group, *groups;
	const char *events;            /* to enable, in words; NULL if the user names them */
	const struct span_rule *rules; /* the last has no event */
	uint32_t includes;             /* other kinds that `latency` counts with it */
	bool is_task_state;            /* a run, a wait or a sleep */
	bool has_id, has_result;       /* these members of its spans are worth showing */
	bool is_named_by_key;
	bool stays_in_task; /* the task that begins one ends it */
	bool has_address;   /* its key starts with one, and a null one is no span */
	bool is_request;    /* other events have its key too, so that selects its records */
	bool has_aftermath; /* and some of those follow its end */
	bool has_status;    /* its result is no errno, and any but 0 is a failure */
	bool ranks_by_total;
	uint32_t unit; /* of ACT_WHOLE's lengths, in ns */
};

/* In the order in which `latency` lists them. */
extern const struct span_kind span_kinds[];
extern const size_t span_kind_count;

const struct span_kind *span_kind_of(enum ftd_span_kind id);
/* FTD_SPAN_BIT values */
uint32_t span_kinds_all(void);
