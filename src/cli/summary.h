/* The last words of a run, on standard error: what was written, and what is missing from it. */
#pragma once

#include "cli/usage/messages.h"

/* `write` is what the library was given. */
void say_summary(const struct arguments *arguments, const struct ftd_capture *capture,
                 const struct ftd_write_options *write, const struct ftd_summary *summary);
