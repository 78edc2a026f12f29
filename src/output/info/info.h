/* What a capture holds, what was lost and what is damaged. The call borrows all that it is given.
 */
#pragma once

#include "input/capture.h"

bool write_info(const struct ftd_capture *capture, const struct ftd_info_options *options,
                struct ftd_summary *summary, struct ftd_error *error);
