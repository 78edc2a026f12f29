/*
 * Narrows a selection to the records whose printed line matches a pattern. CPUs are read side by
 * side, and lines are matched soon after they are printed. Only a bit for each record is kept.
 */
#pragma once

#include "stream/selection.h"

/* Sets selection->matches from options->grep and options->text_flags. */
bool grep_records(struct ftd_selection *selection, const struct ftd_selection_options *options,
                  struct ftd_error *error);
