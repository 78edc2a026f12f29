/* Turns a command line into a struct arguments, or into help, or into one line on what is wrong. */
#pragma once

#include "cli/usage/values.h"

/*
 * argv[0] is the command's word, or the program's name. Any status but STATUS_GO_ON ends the
 * program. Call arguments_free whatever it returns.
 */
enum status read_command_line(const struct command *command, int argc, char **argv,
                              struct arguments *arguments);
