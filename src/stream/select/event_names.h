/* Choosing events by name. `events` has a place for each event of the catalog. */
#pragma once

#include "stream/selection.h"

/* Leaves set what the list chooses. If it opens with "!", it starts from those that are set. */
bool select_events(const struct catalog *catalog, const char *list, bool *events,
                   struct ftd_error *error);
/* Clears those that do not match. */
bool select_by_regex(const struct catalog *catalog, const char *pattern, bool *events,
                     struct ftd_error *error);

/* Applies the list's words to `events` as they stand, and leaves the events that no word names. */
bool mark_events(const struct catalog *catalog, const char *list, bool *events,
                 struct ftd_error *error);
