/* Reading a command line by the tables in grammar.h: its values, its mistakes, and help on it. */
#pragma once

#include "cli/usage/messages.h"

/* parse.c */

/*
 * argv[0] is the command's word, or the program's name. Any status but STATUS_GO_ON ends the
 * program. Call arguments_free whatever it returns.
 */
enum status read_command_line(const struct command *command, int argc, char **argv,
                              struct arguments *arguments);

/* values.c */

/* `value` must outlive `arguments`. It says what is wrong with a value that it refuses. */
enum status store_value(struct arguments *arguments, const struct flag *flag, const char *value);
/* Appends it after a comma. */
enum status add_to_list(char **list, const char *value);
/* Frees the lists that repeated options added up to. */
void arguments_free(struct arguments *arguments);

/* mistakes.c */

/* `word` is as it was typed: "--sinse=5", "-x". */
enum status refuse_option(const struct command *command, const char *word);
/* The command that `word` is a slip for; NULL if none is near. */
const struct command *command_near(const char *word);

/* help.c */

enum status print_help(const struct command *command);
/* `subject` names a command or a section of options. */
enum status print_help_on(const char *subject);
/* The words that print_help_on takes. */
struct phrase help_subjects(void);
/* The status of a command whose whole work was to print. */
enum status finish_printing(void);
