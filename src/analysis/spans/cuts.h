/* What can no longer be measured in an export that left out some tasks or some events. */
#pragma once

#include "analysis/spans/model.h"

/* Adds to model->cut_kinds the kinds in which the event's records could now be paired wrongly. */
void note_cut_event(struct model *model, const struct ftd_event *event, uint32_t kinds);
