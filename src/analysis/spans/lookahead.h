/*
 * Two things that must be known before the first record is paired, and that neither the formats nor
 * the kernel's version settle. Each is found by a short look at the capture's first records.
 */
#pragma once

#include "analysis/spans/model.h"

/* How this kernel writes sched_switch's prev_state. */
struct state_bits find_state_bits(struct model *model, const struct ftd_event *event,
                                  const struct bound_rule *rule);
/* Whether a call graph has returns only, as the kernel writes it with tracing_thresh. */
bool graph_has_returns_only(struct model *model);
