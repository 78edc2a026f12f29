/* Which events, and which records, a selection has. CPUs are read side by side. */
#pragma once

#include "stream/lane.h"

struct occurrences {
	/* The caller sets these. */
	const struct ftd_capture *capture;
	const struct ftd_selection *selection; /* may be NULL */
	unsigned threads;                      /* the most to use, or 0 */
	ftd_progress_fn *progress;             /* only so that it can cancel; may be NULL */
	void *context;
	atomic_bool *events;           /* by index, and zeroed; may be NULL */
	struct record_bitmap *records; /* may be NULL */

	atomic_uint_fast64_t count; /* of the records */
	atomic_bool has_marks;      /* of losses or damage */
};

bool occurrences_find(struct occurrences *found, struct ftd_error *error);
