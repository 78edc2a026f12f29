/*
 * Where the kernel's time went. A profile watches the span engine, and adds up what three kinds of
 * evidence say about each function. They are never mixed: the result is from one.
 *
 * A profile belongs to one thread. It borrows the engine, the capture and the selection.
 */
#pragma once

#include "analysis/profile/tree.h"
#include "analysis/spans.h"
#include "analysis/spread.h"
#include "base/dictionary.h"

#define UNSEEN_CALLERS "<?callers>" /* stands for calls that began before the trace or in a gap */

enum evidence {
	FROM_GRAPH,  /* times, from whole calls */
	FROM_TRACER, /* counts, from the function tracer */
	FROM_STACKS, /* counts, from kernel stack traces */
	EVIDENCE_KINDS
};

/* What a function's name tells of a task leaving its CPU. */
enum scheduling {
	SCHEDULING_NONE,
	SCHEDULING_SLEEPS,  /* it does little but switch away */
	SCHEDULING_RESUMES, /* it is the first to run after a switch */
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
	enum scheduling scheduling;
};

struct named_address {
	uint64_t key;
	uint32_t name;
};

/* Set the first four members, and zero the rest. */
struct profile {
	const struct ftd_capture *capture;
	const struct ftd_selection *selection;
	bool has_trees, has_self_times;

	/* These two are set by profile_finish(). */
	enum evidence evidence;
	LIST(const struct profile_function *)
	ranked; /* those that it counts, the costliest first */

	struct spans *spans;
	struct dictionary functions;
	struct map addresses;
	struct tree trees[EVIDENCE_KINDS];
	uint64_t counts[EVIDENCE_KINDS];
	bool has_evidence[EVIDENCE_KINDS]; /* in the capture, selected or not */
	uint64_t time[ACTIVITIES];
	uint64_t fates[FTD_SPAN_EXITED + 1]; /* of the selected calls */
	struct open_call *spare_calls;
	struct arena arena;
	struct sample_fields *samples;
	bool has_switches, out_of_memory;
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

/* ---- Within this folder ---- */

/* False if memory runs out. */
bool profile_find_sample_fields(struct profile *profile);
/* The engine's hooks. `context` is the profile. */
void profile_begin_call(void *context, const struct ftd_span *span,
                        const struct ftd_record *record);
void profile_end_call(void *context, const struct ftd_span *span, const struct ftd_record *record);
void profile_add_sample(void *context, const struct ftd_record *record);

/* The number of a name, or of an address's name. Without memory, these note that and give 0. */
uint32_t profile_name(struct profile *profile, struct view name);
uint32_t profile_learn_address(struct profile *profile, uint64_t address);

HOT_INLINE uint32_t profile_name_address(struct profile *profile, uint64_t address)
{
	const struct named_address *known = map_find(&profile->addresses, address, sizeof(*known));

	return LIKELY(known) ? known->name : profile_learn_address(profile, address);
}
