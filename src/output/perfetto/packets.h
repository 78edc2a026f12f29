/*
 * The packets of a Perfetto trace. A trace is nothing but its packets in a row, so threads can make
 * their shares apart. A packet ends where the next begins, and the caller closes the last.
 */
#pragma once

#include "output/perfetto/wire.h"
#include "text/marker.h"

#define MAX_MEMBERS 7

enum member_type {
	MEMBER_NUMBER,
	MEMBER_NUMBERS,
	MEMBER_STRING,
	MEMBER_OLD_STATE, /* see old_state_bits() */
	MEMBER_SYMBOL,    /* the ID of an interned name */
};

/* What the planner wants of a message's fields. */
enum meaning {
	MEANS_NOTHING,
	MEANS_SYMBOL,
	MEANS_PID,      /* a task whose name Perfetto learns here, */
	MEANS_NAME,     /* and that name */
	MEANS_OWN_NAME, /* it learns that of the record's own task too */
	MEANING_COUNT,
};

/* An event's own message in Perfetto's FtraceEvent. It lasts as long as the capture. */
struct message {
	uint32_t number; /* in FtraceEvent; 0 if the event goes as a generic one */
	uint32_t count;
	struct member {
		const struct ftd_field *field;
		uint32_t number;
		enum member_type type;
	} members[MAX_MEMBERS];
	const struct ftd_field *fields[MEANING_COUNT]; /* any may be NULL */
	bool is_bound, may_be_marker;
};

/* messages.c */
void message_bind(struct message *message, const struct ftd_event *event);

/* What Perfetto's process tree is to say of a task: its name and its group. */
struct thread {
	uint64_t key;  /* the pid */
	uint64_t time; /* of its last record, at which it was surely alive; 0 if it has none */
	char comm[COMM_SIZE];
	char told_comm[COMM_SIZE]; /* the last name that Perfetto has from the events themselves */
	uint32_t tgid;             /* 0 if unknown */
	bool tgid_is_sure; /* the kernel gave it; else it is a guess, or what a marker claims */
};

/* A record, and what the planner has found out for it. */
struct planned_record {
	struct ftd_record record;
	uint32_t symbol_id;  /* of the symbol in its message */
	uint32_t marker_pid; /* to write in it, if it is a marker */
};

/* The kernel, the clock and the CPUs' counters. */
void put_header(struct wire *wire, const struct columns *columns);
void put_symbol(struct wire *wire, struct renderer *renderer, uint64_t id, uint64_t address);
/* A loss, damage or a message of the log, as an instant in the text's words. */
void put_note(struct wire *wire, struct renderer *renderer, const struct ftd_record *record);
void put_thread(struct wire *wire, const struct columns *columns, const struct thread *thread);
/* A packet for some of one CPU's records, which put_record() in records.c then adds. */
void put_bundle(struct wire *wire, uint32_t cpu);
void put_record(struct wire *wire, struct renderer *renderer, const struct planned_record *planned,
                const struct message *message);
/* `letters` are as the kernel prints them: "R+", "D|K". Not for QUIRK_REPORTED_TASK_STATES. */
uint64_t old_state_bits(const struct facts *facts, struct view letters);

static inline uint64_t packet_time(const struct columns *columns, uint64_t time)
{
	return time - MIN(time, columns->origin);
}
