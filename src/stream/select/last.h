/* The last N records of a selection, found without reading what lies well before them. */
#pragma once

#include "stream/selection.h"

/* The index must be built. */
bool select_last(struct ftd_selection *selection, uint64_t wanted, struct ftd_error *error);
