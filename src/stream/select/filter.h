/*
 * The kernel's filter syntax (Documentation/trace/events.rst), compiled for each event to the same
 * nodes as a print fmt. A comparison with a field that the event lacks is unknown: it never makes
 * a record match, and neither does its negation.
 *
 * A compiled filter lies in its caller's arena, and any evaluator can run it. If memory runs out,
 * each function tells the contents so.
 */
#pragma once

#include "event/expr/build.h"

/* Checks the syntax, and that each comparison suits at least one of `events` (NULL for all). */
bool filter_check(struct catalog *catalog, const bool *events, const char *text,
                  struct ftd_error *error);

/* For a filter that passed the check. NULL if it is too large, or memory runs out. */
const struct node *filter_compile(const struct ftd_event *event, const char *text,
                                  struct arena *arena, bool *reads_comm);

/*
 * The first field in the filter that none of the events in `seen`, by index, has. It lies in
 * `text`, and is empty if there is none.
 */
struct view filter_unseen_field(struct catalog *catalog, const bool *seen, const char *text);
