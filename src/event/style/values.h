/*
 * The values of the evaluator's record, as text. A value is either typed, which follows the field's
 * role and is the same on every kernel, or as it prints, which is a piece of the event's own line.
 * Nothing here holds any state.
 */
#pragma once

#include "event/style/style.h"

/* All but the common fields: " name=value name=value", or the members of a JSON object. */
void print_fields(struct evaluator *evaluator, const struct style *style, bool json,
                  bool as_printed, struct text *out);
/* One value, with no quotes. */
void print_field(struct evaluator *evaluator, const struct field_style *style, bool as_printed,
                 struct text *out);
