/* The `save` command, which `ftdecode` and the stand-alone `ftdecode-save` share. */
#pragma once

#include "cli/usage/messages.h"

enum status run_save(const struct arguments *arguments);
