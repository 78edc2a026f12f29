/* Help screens, made from the tables of commands and options. They go to standard output. */
#pragma once

#include "cli/usage/messages.h"

enum status print_help(const struct command *command);
/* `subject` names a command or a section of options. */
enum status print_help_on(const char *subject);
/* The words that print_help_on takes. */
struct phrase help_subjects(void);
/* The status of a command whose whole work was to print. */
enum status finish_printing(void);
