/*
 * Where the kernel's time went. A profile watches the span engine, and adds up what three kinds of
 * evidence say about each function. They are never mixed: an answer picks one.
 *
 * A profile belongs to one thread. It owns its engine, and borrows its capture and selection.
 */
#pragma once

#include "analysis/profile/tree.h"
#include "analysis/spans.h"
#include "base/dictionary.h"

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
	uint64_t counts[EVIDENCE_KINDS]; /* calls, or the stack traces that have it */
	uint64_t total, max;             /* of the calls' durations, sleep included */
	uint64_t off_cpu;                /* the part of the total */
	uint64_t self[ACTIVITIES];       /* the total without the calls inside */
	uint64_t innermost;              /* stack traces that end in it */
	uint64_t last_stack;
	enum scheduling scheduling;
};

struct named_address {
	uint64_t key;
	uint32_t name;
};

struct profile {
	const struct ftd_capture *capture;
	const struct ftd_selection *selection;
	struct spans *spans;
	struct dictionary functions;
	struct map addresses;
	bool has_trees;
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

static inline struct profile_function *profile_function(const struct profile *profile,
                                                        uint32_t name)
{
	return (struct profile_function *)profile->functions.map.items + name;
}

/* The number of a name, and of the name of an address. Without memory, they note that and give 0.
 */
uint32_t profile_name(struct profile *profile, struct view name);
uint32_t profile_learn_address(struct profile *profile, uint64_t address);

HOT_INLINE uint32_t profile_name_address(struct profile *profile, uint64_t address)
{
	const struct named_address *known = map_find(&profile->addresses, address, sizeof(*known));

	return LIKELY(known) ? known->name : profile_learn_address(profile, address);
}
