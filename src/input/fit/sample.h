/*
 * A sample of a capture's records: how well each kind fits its format, and which tasks wrote them.
 * The addresses of code in them go to the symbols, as witnesses. The caller owns the sample.
 */
#pragma once

#include "input/capture.h"

#define CONVINCING 4 /* records that do not fit, where one or two could be damage */
#define MAX_ADDRESS_FIELDS 3

struct tally {
	uint64_t key;                  /* the event's ID */
	const struct ftd_event *event; /* NULL if no format has it */
	uint32_t fits, misfits;
	uint32_t size;                            /* of a record that does not fit */
	uint32_t leaves, wrong_depths;            /* of the call graph's exit records */
	const struct ftd_field *function, *depth; /* of a call-graph record */
	struct address_field {
		const struct ftd_field *field;
		enum witness_kind kind;
	} addresses[MAX_ADDRESS_FIELDS];
};

struct sample {
	struct map tallies;
	struct map pids;         /* of bare keys; only of a buffer that may be the last boot's */
	bool has_numbered_kinds; /* records of events whose IDs differ between kernels */
};

bool sample_take(struct sample *sample, const struct ftd_capture *capture, struct ftd_error *error);
void sample_free(struct sample *sample);

static inline const struct tally *tally_at(const struct sample *sample, size_t index)
{
	return (const struct tally *)sample->tallies.items + index;
}

/* The tracers' own events have the same IDs in every kernel. */
static inline bool has_fixed_id(const struct ftd_event *event)
{
	return event && equal(event->system, "ftrace");
}

/* Damage spoils a record here and there; a foreign format fails nearly all of its kind. */
static inline bool tally_misfits(const struct tally *tally, uint32_t least)
{
	return tally->event && tally->misfits >= least && tally->fits <= tally->misfits / 8;
}
