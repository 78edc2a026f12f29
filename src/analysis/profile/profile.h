/*
 * Where the kernel's time went. A profile watches the span engine, and adds up what three kinds of
 * evidence say about each function. They are never mixed: the result is from one.
 *
 * A profile belongs to one thread. It borrows the engine and the capture.
 */
#pragma once

#include "analysis/spans.h"
#include "analysis/spread.h"

#define UNSEEN_CALLERS 0 /* the name of the calls that began before the trace or in a gap */
#define TREE_ROOT 0      /* the node above the tasks */

enum activity {
	ON_CPU,
	OFF_CPU,
	ACTIVITIES
};

enum evidence {
	FROM_GRAPH,  /* times, from whole calls */
	FROM_TRACER, /* counts, from the function tracer */
	FROM_STACKS, /* counts, from kernel stack traces */
	EVIDENCE_KINDS
};

/* All functions of one name. A task's name is kept as one too, which is never counted. */
struct profile_function {
	struct term term;
	uint64_t counts[EVIDENCE_KINDS];      /* calls, or the stack traces that have it */
	uint64_t total, max;                  /* of the calls' durations, sleep included */
	uint64_t off_cpu;                     /* the part of the total */
	uint64_t self[ACTIVITIES];            /* the total without the calls inside */
	struct spread self_times[ACTIVITIES]; /* of each call, if the profile has_self_times */
	uint64_t innermost;                   /* stack traces that end in it */
	uint64_t last_stack;
	bool sleeps, resumes; /* its name says that it switches away, or is first after a switch */
};

/*
 * A tree is stacks, merged: one node for each distinct path from a task down to a function. A node
 * is known by its place in a map, and comes after its parent. Memory follows the number of paths.
 */
struct tree_node {
	union {
		uint64_t key;
		struct {
			uint32_t parent, name;
		};
	};
	uint64_t weights[ACTIVITIES]; /* its own, without its children's */
};

/* An event whose records are counted, and not timed. A field that is missing is NULL. */
struct sample_event {
	const struct ftd_event *event;
	enum evidence evidence;
	const struct ftd_field *where, *parent_ip, *count; /* the first is an address, or a stack */
};

/* Set the first two members, and zero the rest. */
struct profile {
	bool has_trees, has_self_times;

	/* profile_finish() sets these. With no trees, it sorts the functions, costliest first. */
	enum evidence evidence;
	size_t counted; /* how many functions that evidence has; they come before the others */

	const struct ftd_capture *capture;
	struct spans *spans;
	struct dictionary functions;
	struct map trees[EVIDENCE_KINDS];
	uint64_t counts[EVIDENCE_KINDS];
	bool has_evidence[EVIDENCE_KINDS]; /* in the capture, selected or not */
	uint64_t time[ACTIVITIES];
	uint64_t fates[FTD_SPAN_EXITED + 1]; /* of the selected calls */
	struct sample_event samples[3];
};

/* Joins the engine's pass, which the caller then reads and finishes. It must not be moved. */
bool profile_watch(struct profile *profile, struct spans *spans, struct ftd_error *error);
/* Fails if the capture has no evidence at all. */
bool profile_finish(struct profile *profile, struct ftd_error *error);
void profile_free(struct profile *profile);

static inline struct profile_function *profile_function(const struct profile *profile,
                                                        uint32_t name)
{
	return (struct profile_function *)profile->functions.map.items + name;
}
