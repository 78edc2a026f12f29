/*
 * What both programs do around a command: reading its line by the tables in grammar.h, help on it,
 * one-line messages on standard error, and signals. Wrong usage and help end the process there and
 * then, since nothing has been opened yet.
 */
#pragma once

#include "cli/usage/grammar.h"

#define PRINTS(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum status {
	STATUS_OK,
	STATUS_FAILED,
	STATUS_USAGE,
	STATUS_DAMAGED,
};

static inline bool is_same(const char *word, const char *other)
{
	return word && strcmp(word, other) == 0;
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* parse.c */

/* argv[0] is the command's word, or the program's name. It returns only if there is work to do. */
struct arguments *read_command_line(const struct command *command, int argc, char **argv);
/* The command that `word` names, or else decoding. */
const struct command *command_named(const char *word);
/* The option of one of `groups` that `word` spells as --name, --name=value or -n; else NULL. */
const struct flag *flag_spelled(const char *word, unsigned groups);

/* values.c */

/* `value` must outlive `arguments`. */
void store_value(struct arguments *arguments, const struct flag *flag, const char *value);
/* Appends it after a comma. */
void add_to_list(char **list, const char *value);

/* messages.c */

/* Texts are returned by value, so that they can be arguments of say. What does not fit is cut. */
struct phrase {
	char text[4096];
};

PRINTS(1) struct phrase phrase_of(const char *format, ...);
PRINTS(2) void append(struct phrase *phrase, const char *format, ...);
struct phrase show_size(uint64_t bytes);
struct phrase show_flag(const struct flag *flag);          /* "-o", or else "--cpu" */
struct phrase show_command(const struct command *command); /* "ftdecode info" */
struct phrase show_choices(const char *words);             /* "text, json or csv" */

/* Steps through words that have spaces between them. Returns the length of the one at *at, or 0. */
size_t next_word(const char **at, size_t last_length);
bool has_word(const char *words, const char *word);

/* One line, after "ftdecode: ". Whatever could steer a terminal becomes '?'. */
#define say(...) say_line(phrase_of(__VA_ARGS__).text)
void say_line(const char *text);
/* These say one line, and exit: for wrong usage, and for a failure. */
#define refuse(...) say_and_exit(STATUS_USAGE, phrase_of(__VA_ARGS__).text)
#define fail(...) say_and_exit(STATUS_FAILED, phrase_of(__VA_ARGS__).text)
_Noreturn void say_and_exit(enum status status, const char *text);

/* These pass on the library's words, with the command's flags in place of members' names. */
void say_warning(const struct command *command, const char *warning);
enum status say_error(const struct command *command, const struct ftd_error *error);

/* mistakes.c */

/* `word` is as it was typed: "--sinse=5", "-x". */
_Noreturn void refuse_option(const struct command *command, const char *word);
/* The command that `word` is a slip for; NULL if none is near. */
const struct command *command_near(const char *word);

/* help.c */

void print_help(const struct command *command);
/* `subject` names a command or a section of options. */
void print_help_on(const char *subject);
/* The words that print_help_on takes. */
struct phrase help_subjects(void);
/* Ends a command whose whole work was to print. */
_Noreturn void exit_after_printing(void);

/* signals.c. Its state is the process's own, and any thread may ask for it. */

/* A closed pipe and a full quota then come back as errors, which are handled like any other. */
void ignore_write_signals(void);
/* Makes the signals that would end the process ask it to stop instead, so that it can tidy up. */
void catch_stop_signals(void);
/* Leaves the next Ctrl-C to the program that feeds this one, whose last records are then kept. */
void forgive_one_interrupt(void);
/* The signal that was caught; 0 if none. */
int stop_signal(void);
/* Ends the process as the caught signal would have, if there is one. */
void obey_stop_signal(void);
