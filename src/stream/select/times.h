/* Times and lengths of time, as users write them or copy them from an output. */
#pragma once

#include "stream/selection.h"

/* All the times that print as `given` under these ftd_text_flag values. */
bool parse_time(const struct ftd_capture *capture, const char *given, unsigned text_flags,
                struct period *times, struct ftd_error *error);
/* "50us" in nanoseconds. On a clock that counts, a bare number of counts. */
bool parse_length(const struct ftd_capture *capture, const char *given, uint64_t *length,
                  struct ftd_error *error);
/* False if `given` is NULL, or more than a whole number. */
bool parse_count(const char *given, uint64_t *count);

/* Sets the selection's times from all the options that bound them. */
bool select_period(struct ftd_selection *selection, const struct ftd_selection_options *options,
                   struct ftd_error *error);
