/* Carrying out a command whose arguments have been read. It uses only the library's public API. */
#pragma once

#include "cli/usage/usage.h"

enum status run_on_capture(struct arguments *arguments);
enum status run_save(struct arguments *arguments);
_Noreturn void print_completions(int argc, char **argv);

/* destination.c */

/*
 * Sets the kind and the compression in arguments->write from --to, --json and the name after -o.
 * It refuses a name that promises what the command does not write.
 */
void choose_kind(struct arguments *arguments);
/* Whether it is wanted, and nothing that reads our output could draw on the same terminal. */
bool may_show_progress(const struct arguments *arguments);
/* Fills in the rest of arguments->write. Returns the pager, if it started one. */
FILE *open_destination(struct arguments *arguments);

/* progress.c */

/* Nothing is drawn unless it is `wanted` and standard error is a terminal. */
void bar_start(const char *label, bool wanted);
/* It cancels once a signal has asked to stop. */
ftd_progress_fn bar_update;
/* Erases it for good. */
void bar_end(void);
