/* What every command shares: exit statuses, messages on standard error, and being told to stop. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ftdecode.h"

enum status {
	STATUS_GO_ON = -1, /* the arguments are good */
	STATUS_OK,
	STATUS_FAILED,
	STATUS_USAGE,
	STATUS_DAMAGED,
};

/* One line, after "ftdecode: ". Control bytes in it become '?'. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
enum status say_error(const struct ftd_error *error);
/* To standard output. */
enum status print_help(const char *help);
/* For when getopt_long() has returned ':' or '?'. `command` is as in "ftdecode save". */
enum status say_bad_option(int result, char **argv, const char *short_options, const char *command);

struct size_text {
	char text[32];
};

struct size_text show_size(uint64_t bytes);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* Makes the signals that would end the process ask it to stop instead, so that it can tidy up. */
void catch_stop_signals(void);
/* The signal that was caught; 0 if none. */
int stop_signal(void);
