/* hitrace ties its clock to real time by writing the time of day as a marker. */
#pragma once

#include "contents/contents.h"

/* Whether a page is worth walking for that marker. */
bool hitrace_may_tie_clock(const struct contents *contents, const uint8_t *page, size_t size);
/* Takes the tie from the first of these records that is such a marker. */
bool hitrace_tie_clock(struct contents *contents, const uint8_t *bytes, const struct entry *entries,
                       uint32_t count, struct ftd_error *error);
