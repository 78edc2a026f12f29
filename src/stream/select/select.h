/*
 * Makes a selection from the user's words, in two steps. Between them, a caller may narrow it with
 * a bitmap of its own. The caller frees it, also if either fails.
 */
#pragma once

#include "stream/selection.h"

/* Sets all that one record can be tested for. `selection` starts zeroed. */
bool selection_begin(struct ftd_selection *selection, const struct ftd_capture *capture,
                     const struct ftd_selection_options *options, struct ftd_error *error);
/* Adds what depends on the other records: the last N, and the context around each. */
bool selection_finish(struct ftd_selection *selection, const struct ftd_selection_options *options,
                      struct ftd_error *error);

/* The rest is for this folder alone. */

/* Narrows it to its last N records. The index must be built. */
bool select_last(struct ftd_selection *selection, uint64_t wanted, struct ftd_error *error);
/* Turns it into a bitmap that adds the records around each one, of any selected CPU. */
bool select_context(struct ftd_selection *selection, uint32_t before, uint32_t after,
                    struct ftd_error *error);
