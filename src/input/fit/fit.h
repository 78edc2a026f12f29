/*
 * Whether a capture's formats and side files belong to its records, and what they give away about
 * its kernel where no side file says it. A sample of the records is taken once, while the capture
 * opens, and what it shows goes into the capture's facts.
 */
#pragma once

#include "input/capture.h"

#define FOREIGN_FORMATS                                                                            \
	"they are from another kernel or boot; use the events/ saved with these pages"

/* Also finds the tracer and the kind of kernel, if the capture does not name them. */
bool sample_records(struct ftd_capture *capture, struct ftd_error *error);
/* Whether the guess of the age rests on this format, so that a cut-down capture must keep it. */
bool event_tells_age(const struct ftd_event *event);

/* The rest is for this folder. */

#define CONVINCING 4 /* records that do not fit, where one or two could be damage */
#define CONVINCING_SIGNS 4
#define SMALL_CAPTURE (2ULL << 20) /* it is read whole, if it has kallsyms */

struct tally {
	uint64_t key;                  /* the event's ID */
	const struct ftd_event *event; /* NULL if no format has it */
	uint32_t fits, misfits;
	uint32_t size;                            /* of the shortest record that does not fit */
	uint32_t leaves, wrong_depths;            /* of the call graph's exit records */
	const struct ftd_field *function, *depth; /* of a call-graph record */
};

/* How well each kind of record fits its format, and which tasks wrote them. */
struct sample {
	struct ftd_capture *capture;
	struct ftd_error *error; /* for each function that takes the sample, and fails */
	struct map tallies;
	struct map pids;         /* of bare keys; only of a buffer that may be the last boot's */
	bool has_numbered_kinds; /* records of events whose IDs differ between kernels */
};

/* Replaces what the sample held. */
bool sample_take(struct sample *sample);
/* For when the contents' formats have changed: loads the catalog and takes the sample again. */
bool sample_retake(struct sample *sample);
void sample_free(struct sample *sample);
/* Reads addresses of code from the records. Its context is the capture. */
bool sample_addresses(const void *context, struct address_samples *samples);

/*
 * Settles whether the records are an earlier boot's. If so, takes out the side files and formats
 * that are not theirs, and takes the sample again if need be.
 */
bool fit_earlier_boot(struct sample *sample);
/* Adds a format if there are records of the blk tracer, and then takes the sample again. */
bool fit_blk_tracer(struct sample *sample);

void guess_age(const struct catalog *catalog);
/* It may load the symbols, so their sampler must be set. */
void guess_architecture(const struct catalog *catalog);
bool check_architecture(const struct ftd_capture *capture, struct ftd_error *error);
/* How many formats are older or newer than the version says. A vendor's may have a few. */
unsigned signs_against_version(const struct catalog *catalog);

/* Stricter than the check for damage, since one odd record does not decide anything here. */
bool fits_exactly(const struct ftd_capture *capture, const struct layout *layout,
                  const uint8_t *record, uint32_t size);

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
