/*
 * Narrows a selection to some of a call graph's calls: those under one function, those that took
 * long, or both. Whether a call is kept is known only at its end, so the whole capture is walked
 * once beforehand. A call is kept with its first and last record, and with the other records that
 * were made directly inside it. So what is left still nests.
 */
#pragma once

#include "stream/selection.h"

/* Sets selection->chosen from options->under and options->min_duration. */
bool prune_calls(struct ftd_selection *selection, const struct ftd_selection_options *options,
                 struct ftd_error *error);
