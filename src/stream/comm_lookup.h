/*
 * Names a task that saved_cmdlines has forgotten, from the sched_switch that ends or began its run
 * on that CPU. A lookup reads the CPU's batches on its own, within NAME_REACH pages of the record,
 * so a name never depends on what is selected or on where reading began.
 */
#pragma once

#include "input/capture.h"
#include "stream/record.h"

#define NAME_REACH 64

struct switch_fields {
	const struct ftd_event *event; /* NULL if the capture has no usable sched_switch */
	const struct ftd_field *prev_pid, *prev_comm, *next_pid, *next_comm;
};

struct switch_fields find_switch_fields(const struct catalog *catalog);

struct task_switch {
	bool valid;
	uint64_t page, position; /* its batch's offset, and that plus its index in the batch */
	int32_t prev_pid, next_pid;
	char prev_comm[COMM_SIZE], next_comm[COMM_SIZE];
};

struct comm_lookup {
	const struct ftd_capture *capture;
	const struct contents_cpu *cpu;
	struct raw_io *io;
	size_t read_ahead;
	struct source *source; /* opened when it is first needed; the lane closes it */
	struct batch batch;
	uint32_t next_entry;
	struct task_switch before, after; /* the last record that was asked about */
};

/* Records must be asked about in order. NULL if no switch names the task. */
const char *comm_lookup_find(struct comm_lookup *lookup, const struct switch_fields *fields,
                             int32_t pid, uint64_t page, uint64_t position);
