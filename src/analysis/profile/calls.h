/* A profile's times: the engine's hooks for the calls of the function graph. */
#pragma once

#include "analysis/profile/profile.h"

#define UNSEEN_CALLERS "<?callers>" /* stands for calls that began before the trace or in a gap */

/* `context` is the profile. */
void profile_begin_call(void *context, const struct ftd_span *span,
                        const struct ftd_record *record);
void profile_end_call(void *context, const struct ftd_span *span, const struct ftd_record *record);
