/* How the program speaks: exit statuses, and one-line messages on standard error. */
#pragma once

#include "cli/usage/grammar.h"

enum status {
	STATUS_GO_ON = -1, /* nothing is wrong so far */
	STATUS_OK,
	STATUS_FAILED,
	STATUS_USAGE,
	STATUS_DAMAGED,
};

/* One line, after "ftdecode: ". Whatever could steer a terminal becomes '?'. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
/* The same, for wrong usage. */
__attribute__((format(printf, 1, 2))) enum status refuse(const char *format, ...);
enum status say_no_memory(void);

/* These pass on the library's words, with the command's flags in place of members' names. */
void say_warning(const struct command *command, const char *warning);
enum status say_error(const struct command *command, const struct ftd_error *error);

/* Short texts are returned by value, so that they can be arguments of say. */
struct phrase {
	char text[96];
};

struct phrase show_size(uint64_t bytes);
struct phrase show_flag(const struct flag *flag);          /* "-o", or else "--cpu" */
struct phrase show_command(const struct command *command); /* "ftdecode info" */
struct phrase show_choices(const char *words);             /* "text, json or csv" */

/* Like snprintf, at the end of the string that `text` holds already. */
__attribute__((format(printf, 3, 4))) void append(char *text, size_t size, const char *format, ...);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
