/*
 * The packets of a Perfetto trace. A trace is nothing but its packets in a row, so each function
 * appends whole ones, and threads can make their shares apart. Nothing here keeps any state.
 */
#pragma once

#include "output/perfetto/tasks.h"
#include "text/line.h"

/* The kernel, the clock and the CPUs' counters. */
void put_header(const struct columns *columns, struct text *out);
void put_symbol(struct renderer *renderer, uint64_t id, uint64_t address, struct text *out);
/* A loss, damage or a message of the log, as an instant in the text's words. */
void put_note(struct renderer *renderer, const struct ftd_record *record, struct text *out);
void put_thread(const struct columns *columns, const struct thread *thread, struct text *out);

/* A record, and what the planner has found out for it. */
struct planned_record {
	struct ftd_record record;
	uint32_t symbol_id;  /* of the symbol in its message */
	uint32_t marker_pid; /* see tasks_note_marker() */
};

/* A packet with some of one CPU's records: open it, put each record, and close it. */
struct cpu_bundle {
	char *packet, *events;
};

struct cpu_bundle bundle_open(uint32_t cpu, struct text *out);
void put_record(struct renderer *renderer, const struct planned_record *planned,
                const struct message *message, struct text *out);
void bundle_close(struct cpu_bundle bundle, struct text *out);

/* states.c: appends nothing if Perfetto is best left to assume its default, which is 4.4. */
void put_release(const struct facts *facts, struct text *out);
/* `letters` are as the kernel prints them: "R+", "D|K". Not for QUIRK_REPORTED_TASK_STATES. */
uint64_t old_state_bits(const struct facts *facts, struct view letters);

static inline uint64_t packet_time(const struct columns *columns, uint64_t time)
{
	return time - MIN(time, columns->origin);
}
