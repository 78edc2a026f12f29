/* What every entry point that takes a selection asks of it. */
#pragma once

#include "stream/selection.h"

/* `selection` may be NULL. The first is for a call that picks spans, the second for records. */
bool check_span_selection(const struct ftd_capture *capture, const struct ftd_selection *selection,
                          struct ftd_error *error);
bool check_selection(const struct ftd_capture *capture, const struct ftd_selection *selection,
                     struct ftd_error *error);
