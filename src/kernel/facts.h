/*
 * What the side files say about the traced machine: its kernel, clock, tasks, strings, symbols
 * and types. Every one of them may be missing.
 *
 * The capture owns its facts. Once it is open they change only by loading what was left for later,
 * under their own locks, so any thread may ask. What they hand out lasts as long as the capture.
 */
#pragma once

#include "kernel/btf.h"
#include "kernel/quirks.h"
#include "kernel/strings.h"
#include "kernel/symbols.h"

#define UNKNOWN_COMM "<...>"
#define NS_PER_SECOND 1000000000ULL

struct task {
	uint64_t key;         /* the pid */
	char comm[COMM_SIZE]; /* padded with NULs; empty if only the tgid is known */
	int32_t tgid;         /* 0 if unknown */
};

struct clock_tie {
	uint64_t trace_time, real_time;
};

struct facts {
	struct contents *contents;
	struct machine machine;
	const char *architecture; /* as architecture.c names it; "" if unsure */
	const char *release;      /* "" if unknown */
	const char *clock;
	const char *tracer;    /* NULL if unknown */
	bool lacks_times;      /* its clock is LINE_CLOCK */
	bool durations_are_ns; /* those of calls can be, even then */
	bool clock_is_ns;
	struct {
		bool names, version, formats;
	} chosen;          /* the user gave them, not the capture */
	bool is_last_boot; /* the records are of the boot before the one that saved them */
	struct map tasks;
	struct strings strings;
	LIST(struct clock_tie) ties; /* in order of trace time */
	struct symbols symbols;
	struct btf_set btf;
};

/* Leaves the machine's word size, byte order and page size to be found from the pages. */
bool facts_load(struct facts *facts, struct contents *contents,
                const struct ftd_open_options *options, struct ftd_error *error);
/*
 * Forgets the tracer, tasks and times of the boot that saved the records, and moves its strings.
 * The symbols' sampler must be set. False if memory runs out.
 */
bool facts_go_to_last_boot(struct facts *facts);
void facts_free(struct facts *facts);

static inline const struct task *facts_task(const struct facts *facts, int32_t pid)
{
	return map_find(&facts->tasks, (uint32_t)pid, sizeof(struct task));
}

/* 0 if it is not known. */
static inline int32_t facts_tgid(const struct facts *facts, int32_t pid)
{
	if (facts->contents->find_tgid)
		return facts->contents->find_tgid(facts->contents->tgid_context, pid);
	const struct task *task = facts_task(facts, pid);

	return task ? task->tgid : 0;
}

/* COMM_SIZE bytes, padded with NULs; NULL if saved_cmdlines does not have the task. */
static inline const char *facts_task_name(const struct facts *facts, int32_t pid)
{
	static const char idle[COMM_SIZE] = "<idle>", negative[COMM_SIZE] = "<XXX>";

	if (pid <= 0)
		return pid ? negative : idle;
	const struct task *task = facts_task(facts, pid);

	return task && task->comm[0] ? task->comm : NULL;
}

/* SIDE_TASKS or SIDE_KMSG, which a dump makes on first use. Empty if the traced boot left none. */
bool facts_late_side(struct facts *facts, enum side side, struct view *text,
                     struct ftd_error *error);

/* The value of a kernel variable that never changes after boot, such as vmemmap_base. */
bool facts_variable(const struct facts *facts, struct view name, uint64_t *value);

/* trace_clock lists every clock, with the one in use in brackets. */
struct view clock_in_use(struct view trace_clock);
/* Whether times can be turned into dates, and if not, why. */
bool facts_check_real_time(const struct facts *facts, struct ftd_error *error);
/* Nanoseconds since 1970. On the tai clock with no tie, they are on TAI's scale, not UTC's. */
uint64_t facts_real_time(const struct facts *facts, uint64_t time);
