/*
 * Filling a profile. Open it, give it each record that its engine returns, and finish it. The
 * profile keeps its address meanwhile.
 */
#pragma once

#include "analysis/profile/profile.h"

/* On failure too, the caller calls profile_free(), which also takes a zeroed profile. */
bool profile_open(struct profile *profile, const struct ftd_capture *capture,
                  const struct ftd_selection *selection, bool with_trees, unsigned threads,
                  struct ftd_error *error);
void profile_add_sample(struct profile *profile, const struct ftd_record *record);
bool profile_finish(struct profile *profile, struct ftd_error *error);
void profile_free(struct profile *profile);

/* `context` is the profile. The graph's records have reached it through the engine. */
static inline void profile_add_record(void *context, const struct ftd_record *record)
{
	if (record->kind == FTD_RECORD_EVENT && record->event->class != EVENT_GRAPH_ENTRY &&
	    record->event->class != EVENT_GRAPH_EXIT)
		profile_add_sample(context, record);
}
