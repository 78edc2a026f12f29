/* The records around each selected one, in the order of the merge, as grep's -A and -B give lines.
 */
#pragma once

#include "stream/selection.h"

/* Turns the selection into picks. The context may be any record of the selected CPUs. */
bool select_context(struct ftd_selection *selection, uint32_t before, uint32_t after,
                    struct ftd_error *error);
