/*
 * What each CPU, task and block request was doing at one moment, the most suspicious first. It is a
 * view of the engine's model, so it lasts only until the engine is used again. Its maker frees it.
 */
#pragma once

#include "analysis/why.h"

/* What a task can be in the middle of, from the outside in. */
enum inside {
	IN_MARKER,
	IN_SYSCALL,
	IN_WORK,
	IN_CALL,
	INSIDE_COUNT,
};

struct task_state {
	const struct traced_task *task;
	enum condition condition;
	enum condition last_condition;    /* of an unknown task: the last that was known, if any */
	uint64_t since;                   /* of whichever of the two is known */
	uint32_t cpu;                     /* that it is on, waits for, or was last on */
	bool began_earlier;               /* than `since`, when it was first seen */
	bool is_only_listed;              /* the trace does not show the state */
	const struct ftd_span *wait;      /* of a runnable task */
	const struct traced_task *behind; /* what its CPU runs, if that is in the way */
	const struct ftd_span *inside[INSIDE_COUNT]; /* the innermost that is open, or NULL */
	const struct call_stack *stack;              /* where it waits; NULL if that is not known */
	const struct listed_task *listed; /* a dump's or `save`'s account of this state, or NULL */
};

/* There may be a million, so the rest is worked out again by state_of_task(). */
struct ranked_task {
	const struct traced_task *task;
	uint64_t suspicion;
};

struct cpu_state {
	const struct traced_cpu *cpu;
	const struct open_span *run;    /* NULL with no known task, or no recorded switches */
	const struct ftd_span *handler; /* the innermost open interrupt or timer, or NULL */
	uint64_t suspicion;
};

struct state {
	size_t most_tasks;    /* the caller sets this */
	struct period moment; /* the times that print as the one asked for; read up to its last */
	bool is_first_stop; /* the CPUs were stopped in turn, and the time is when the first was */
	bool is_first_fill; /* every buffer filled up, and the time is when the first did */
	struct spans *spans;
	struct why *why;

	uint64_t time;
	const struct diagnosis *diagnosis; /* as of then */
	LIST(struct cpu_state) cpus;       /* in order of number */
	LIST(struct ranked_task) tasks;    /* the first `most_tasks` of `task_count` */
	size_t task_count;
	LIST(struct ftd_span) requests; /* the oldest first */
};

/* `at` is the user's, spelled as `text_flags` say; NULL for the end of the selection. */
bool state_find_moment(struct state *state, const struct ftd_capture *capture,
                       const struct ftd_selection *selection, const char *at, unsigned text_flags,
                       struct ftd_error *error);
/* Has the engine follow all that a state shows. Call it before the first record. */
bool state_watch(struct state *state, struct spans *spans, struct ftd_error *error);
/* Once the moment is reached. It has what the selection has. */
bool state_take(struct state *state, struct ftd_error *error);
struct task_state state_of_task(const struct state *state, const struct traced_task *task);
void state_free(struct state *state);

static inline uint64_t state_age(const struct state *state, uint64_t since)
{
	return state->time - MIN(since, state->time);
}
