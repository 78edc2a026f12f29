/* The kinds of output, and what a file's name says about them. */
#pragma once

#include "cli/usage/messages.h"

/*
 * Sets the kind and the compression in arguments->write from --to, --json and the name after -o.
 * It refuses a name that promises what the command does not write.
 */
enum status choose_kind(struct arguments *arguments);
/* Whether a person can read it on a terminal. */
bool is_readable(const struct ftd_write_options *write);
/* The file that stands in for a terminal; NULL if there is none. Sets the compression to match. */
const char *choose_default_name(const struct command *command, struct ftd_write_options *write);
