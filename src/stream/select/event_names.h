/* Choosing events by name. `events` has a place for each event of the catalog. */
#pragma once

#include "stream/selection.h"

/* Leaves set what the list chooses. If it opens with "!", it starts from those that are set. */
bool select_events(const struct catalog *catalog, const char *list, bool *events,
                   struct ftd_error *error);
/* Sets the selection's events, and what becomes of stack traces, from `.events` and `.match`. */
bool select_by_name(struct ftd_selection *selection, const struct ftd_selection_options *options,
                    struct ftd_error *error);
