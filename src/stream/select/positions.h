/* The parts of a selection that go by a record's place among the others. */
#pragma once

#include "stream/selection.h"

/* Narrows it to its last N records. The index must be built. */
bool select_last(struct ftd_selection *selection, uint64_t wanted, struct ftd_error *error);
/* Turns it into a bitmap that adds the records around each one, of any selected CPU. */
bool select_context(struct ftd_selection *selection, uint32_t before, uint32_t after,
                    struct ftd_error *error);
