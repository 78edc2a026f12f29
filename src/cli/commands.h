/* Carrying out a command whose arguments have been read. It uses only the library's public API. */
#pragma once

#include "cli/usage/messages.h"

enum status run_on_capture(struct arguments *arguments);
enum status run_save(const struct arguments *arguments);
enum status print_completions(int argc, char **argv);

/* output_kinds.c */

/*
 * Sets the kind and the compression in arguments->write from --to, --json and the name after -o.
 * It refuses a name that promises what the command does not write.
 */
enum status choose_kind(struct arguments *arguments);
/* Whether a person can read it on a terminal. */
bool is_readable(const struct ftd_write_options *write);
/* The file that stands in for a terminal; NULL if there is none. Sets the compression to match. */
const char *choose_default_name(const struct command *command, struct ftd_write_options *write);

/* summary.c */

/* `write` is what the library was given. `label` starts each line. */
void say_summary(const struct arguments *arguments, const char *label,
                 const struct ftd_capture *capture, const struct ftd_write_options *write,
                 const struct ftd_summary *summary);
