/* Narrows a selection to some of a call graph's calls. */
#pragma once

#include "stream/selection.h"

/* Sets selection->picks from options->under and options->min_duration. */
bool prune_calls(struct ftd_selection *selection, const struct ftd_selection_options *options,
                 struct ftd_error *error);
