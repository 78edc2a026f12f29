/* What every entry point that takes a selection asks of it. */
#pragma once

#include "stream/selection.h"

/* For a call that selects records. `selection` may be NULL. */
bool check_selection(const struct ftd_capture *capture, const struct ftd_selection *selection,
                     struct ftd_error *error);
/* For a call that selects spans, which must then use what this leaves in `*selection`. */
bool take_span_selection(const struct ftd_capture *capture, const struct ftd_selection **selection,
                         struct ftd_error *error);
