/* The parts of a selection that need a pass over the whole capture beforehand. */
#pragma once

#include "stream/selection.h"

/*
 * Sets selection->matches to the records whose line, printed by options->text_flags, matches
 * options->grep. CPUs are read side by side, and only a bit for each record is kept.
 */
bool grep_records(struct ftd_selection *selection, const struct ftd_selection_options *options,
                  struct ftd_error *error);
/*
 * Sets selection->chosen to a call graph's calls under options->under, those that took
 * options->min_duration, or both. A call is kept with its first and last record, and with the other
 * records that were made directly inside it. So what is left still nests.
 */
bool prune_calls(struct ftd_selection *selection, const struct ftd_selection_options *options,
                 struct ftd_error *error);
