/*
 * Which events have a message of their own in Perfetto's FtraceEvent, and which of a format's
 * fields fills each of its members. Fields are found by name, so that any kernel's layout fits.
 *
 * A struct message lasts as long as the capture whose fields it points to.
 */
#pragma once

#include "stream/record.h"

#define MAX_MEMBERS 7

enum member_type {
	MEMBER_NUMBER,
	MEMBER_NUMBERS,
	MEMBER_STRING,
	MEMBER_OLD_STATE, /* see states.h */
	MEMBER_SYMBOL,    /* the ID of an interned name; a message has one at most */
};

struct member {
	const struct ftd_field *field;
	uint32_t number;
	enum member_type type;
};

struct message {
	uint32_t number; /* in FtraceEvent; 0 if the event goes as a generic one */
	uint32_t count;
	struct member members[MAX_MEMBERS];
	/* Each of these may be NULL. */
	const struct ftd_field *symbol;
	const struct ftd_field *named_pid, *name; /* a task whose name Perfetto learns here */
	const struct ftd_field *own_name;         /* it learns that of the record's own task too */
	bool may_be_marker;
};

void message_for(const struct ftd_event *event, struct message *message);
