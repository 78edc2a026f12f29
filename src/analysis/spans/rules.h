/*
 * The rules: which events begin and end which spans. A rule is bound to an event of the capture
 * when that first appears. An event that lacks a field that its rule needs has no rule.
 */
#pragma once

#include "event/catalog.h"
#include "ftdecode.h"

/* Those up to ACT_ENTER_SYSCALL tell what becomes of tasks, which every kind needs to know. */
enum action {
	ACT_NONE,
	ACT_SWITCH,
	ACT_WAKING,
	ACT_WAKEUP,
	ACT_FIRST_WAKEUP,
	ACT_MIGRATE,
	ACT_FORK,
	ACT_EXIT,
	ACT_ENTER_SYSCALL, /* it may be an exit */
	ACT_LEAVE_SYSCALL,
	ACT_ENTER_HANDLER,
	ACT_LEAVE_HANDLER,
	ACT_MARKER,
	ACT_CALL,
	ACT_RETURN,
	ACT_ISSUE,
	ACT_REQUEUE,
	ACT_COMPLETE,
	ACT_COUNT,
};

/* The places of a rule's fields, for each group of actions. */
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
	WAKE_PID,
	WAKE_CPU,
	WAKE_COMM,
	WAKE_PRIO,
	WAKE_SUCCESS
}; /* migrations and forks too */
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
enum {
	BLOCK_DEVICE,
	BLOCK_SECTOR,
	BLOCK_SECTORS,
	BLOCK_FLAGS,
	BLOCK_ERROR
};

#define RULE_FIELDS 7

/* What the bits of prev_state mean. */
struct state_bits {
	uint64_t not_runnable, dead, no_load;
};

struct bound_rule {
	bool is_bound;
	enum action action;
	enum ftd_span_kind kind;
	uint32_t begins, ends; /* FTD_SPAN_BIT values: the kinds that it is evidence for */
	const struct ftd_field *fields[RULE_FIELDS]; /* an optional one may be NULL */
	struct view stem; /* the event's name without what tells a beginning from an end */
	struct state_bits state_bits; /* of a switch */
};

void rule_bind(struct bound_rule *bound, const struct ftd_event *event);
