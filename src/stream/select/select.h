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

/* All the times that print as `given` under these ftd_text_flag values. */
bool parse_time(const struct ftd_capture *capture, const char *given, unsigned text_flags,
                struct period *times, struct ftd_error *error);
/* "50us" in nanoseconds. On a clock that counts, a bare number of counts. */
bool parse_length(const struct ftd_capture *capture, const char *given, uint64_t *length,
                  struct ftd_error *error);
/* False if `given` is NULL, or more than a whole number. */
bool parse_count(const char *given, uint64_t *count);
/*
 * Leaves set, among `events` (by index), what the list chooses. If it opens with "!", it starts
 * from those that are set. `stacks`, unless it is NULL, learns which it names and which it
 * excludes.
 */
bool select_events(const struct catalog *catalog, const char *list, bool *events, uint8_t *stacks,
                   struct ftd_error *error);
/*
 * Compiles a selection's filter into the arena, for any evaluator to run. NULL if it is too large,
 * or memory runs out.
 */
const struct node *filter_compile(const struct ftd_event *event, const char *text,
                                  struct arena *arena, bool *reads_comm);

/* The rest is for this folder alone. */

/* Sets the selection's events, and what becomes of stack traces, from `.events` and `.match`. */
bool select_by_name(struct ftd_selection *selection, const struct ftd_selection_options *options,
                    struct ftd_error *error);
/* Sets its filter, if `text` is not NULL. Each comparison must suit one of the selected events. */
bool select_by_filter(struct ftd_selection *selection, const char *text, struct ftd_error *error);
/* Sets the selection's times from all the options that bound them. */
bool select_period(struct ftd_selection *selection, const struct ftd_selection_options *options,
                   struct ftd_error *error);
/* Narrows it to its last N records. The index must be built. */
bool select_last(struct ftd_selection *selection, uint64_t wanted, struct ftd_error *error);
/* Turns it into a bitmap that adds the records around each one, of any selected CPU. */
bool select_context(struct ftd_selection *selection, uint32_t before, uint32_t after,
                    struct ftd_error *error);
