/*
 * The rules of kinds.c, bound to the events of one capture. bind.c does that when an event first
 * appears. The model owns what is bound.
 */
#pragma once

#include "analysis/spans/kinds.h"
#include "event/catalog.h"

#define MAX_KEY_FIELDS 6

struct hit;

struct span_key {
	const struct ftd_field *fields[MAX_KEY_FIELDS]; /* NULL stands for the record's CPU */
	size_t count;
};

#define STATE_PREEMPTED 0x100 /* TASK_REPORT_MAX */
#define LAST_STATE_INDEX 8

/* How prev_state has a task's state, for the letters "RSDTtXZPI". */
enum state_encoding {
	STATES_AS_BITS,  /* R is 0, S is 1, D is 2, T is 4 */
	STATES_AS_INDEX, /* Linux 4.14 until a fix: the letter's place */
	STATES_SHIFTED,  /* from that fix until one in 4.20: R is 1, S is 2, D is 4 */
};

/* What the bits of prev_state mean. */
struct state_bits {
	uint64_t not_runnable, dead, no_load;
	enum state_encoding encoding;
};

struct bound_rule {
	bool is_bound, is_shown; /* the second: to the `record` hooks */
	enum action action;
	enum ftd_span_kind kind;
	void (*act)(const struct hit *hit); /* NULL if no watcher needs it */
	struct bound_rule *next;            /* another for the same event, which pairs by key */
	const struct span_kind *row;
	const struct span_rule *source;
	const struct ftd_field *fields[RULE_FIELDS]; /* an optional one may be NULL */
	struct span_key key, name_fields;
	uint64_t first_key; /* tells its kind, and its stem if that varies, from the others */
	struct view stem;   /* the event's name, or the part of it that the rule's '*' stands for */
};
