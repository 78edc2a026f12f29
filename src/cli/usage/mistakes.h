/* Says what a mistyped option or command was probably meant to be. */
#pragma once

#include "cli/usage/messages.h"

/* `word` is as it was typed: "--sinse=5", "-x". */
enum status refuse_option(const struct command *command, const char *word);
/* The command that `word` is a slip for; NULL if none is near. */
const struct command *command_near(const char *word);
