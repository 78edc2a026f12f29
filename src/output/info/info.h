/* What a capture holds, what was lost and what is damaged. */
#pragma once

#include "input/capture.h"

bool write_info(const struct ftd_capture *capture, const struct ftd_info_options *options,
                struct ftd_summary *summary, struct ftd_error *error);
