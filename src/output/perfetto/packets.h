/*
 * The packets of a Perfetto trace. A trace is nothing but its packets in a row, so threads can make
 * their shares apart. A packet ends where the next begins, or with its item.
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

struct packet_item {
	enum {
		ITEM_BUNDLE, /* a record that starts a chain */
		ITEM_CHAINED,
		ITEM_NOTE, /* a loss, damage or a message of the log */
		ITEM_SYMBOL,
		ITEM_THREAD,
	} kind;
	uint32_t next; /* how many items on its chain goes on; 0 if it ends here */
	union {
		struct {
			struct ftd_record record;
			const struct message *message;
			uint32_t symbol_id;  /* of the symbol in its message */
			uint32_t marker_pid; /* to write in it, if it is a marker */
		};
		struct {
			uint64_t id, address;
		} symbol;
		struct thread thread;
	};
};

/* The pipeline's stages. The header has the kernel, the clock and the CPUs' counters. */
void write_header(void *state, struct renderer *renderer, struct text *out);
void write_item(const void *state, struct renderer *renderer, const void *packet_item,
                struct text *out);
/* Adds a record to the open bundle (records.c). */
void put_record(struct wire *wire, struct renderer *renderer, const struct packet_item *item);
/* `letters` are as the kernel prints them: "R+", "D|K". Not for QUIRK_REPORTED_TASK_STATES. */
uint64_t old_state_bits(const struct facts *facts, struct view letters);

static inline uint64_t packet_time(const struct columns *columns, uint64_t time)
{
	return time - MIN(time, columns->origin);
}
