/*
 * Makes a selection from the user's words, in two steps. Between them, a caller may narrow it with
 * a bitmap of its own.
 */
#pragma once

#include "stream/selection.h"

/* Sets all that one record can be tested for. `selection` starts zeroed. */
bool selection_begin(struct ftd_selection *selection, const struct ftd_capture *capture,
                     const struct ftd_selection_options *options, struct ftd_error *error);
/* Adds what depends on the other records: the last N, and the context around each. */
bool selection_finish(struct ftd_selection *selection, const struct ftd_selection_options *options,
                      struct ftd_error *error);
/* After either has failed too. */
void selection_free(struct ftd_selection *selection);
