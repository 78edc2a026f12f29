/*
 * What Perfetto's process tree is to say of each task: its name and its group. It is
 * gathered as the records pass, and told once the task's pid is reused or the trace has ended.
 *
 * A struct tasks borrows its capture. Its user frees `threads`, which has an item for each pid.
 */
#pragma once

#include "input/capture.h"
#include "output/perfetto/messages.h"
#include "text/marker.h"

struct thread {
	uint64_t key;  /* the pid */
	uint64_t time; /* of its last record, at which it was surely alive; 0 if it has none */
	char comm[COMM_SIZE];
	char told_comm[COMM_SIZE]; /* the last name that Perfetto has from the events themselves */
	uint32_t tgid;             /* 0 if unknown */
	bool tgid_is_sure; /* the kernel gave it; else it is a guess, or what a marker claims */
};

struct tasks {
	const struct facts *facts;
	const struct ftd_field *new_pid, *clone_flags; /* of task_newtask; may be NULL */
	struct map threads;
};

struct tasks tasks_new(const struct ftd_capture *capture);
/* False if memory runs out. If the record gives a pid to a new task, `ended` gets the old one. */
bool tasks_note(struct tasks *tasks, const struct ftd_record *record, const struct message *message,
                struct thread *ended);
/*
 * After tasks_note(), for a record that is a marker: the pid to write in it. Perfetto takes that
 * for the writer's group, and a task whose group changes for another task.
 */
uint32_t tasks_note_marker(struct tasks *tasks, int32_t pid, const struct marker *marker);
