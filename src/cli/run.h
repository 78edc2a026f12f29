/* Every command that reads a capture: open it, select, write, and tell how it went. */
#pragma once

#include "cli/usage/messages.h"

enum status run_on_capture(struct arguments *arguments);
