#include "cli/messages.h"

#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* Atomic, not only volatile: the handler runs on any thread, and every worker reads this. */
static atomic_int caught;

void say(const char *format, ...)
{
	char line[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	for (char *at = line; *at; at++) {
		if ((unsigned char)*at < ' ' || *at == 0x7f)
			*at = '?';
	}
	fprintf(stderr, "ftdecode: %s\n", line);
}

enum status say_error(const struct ftd_error *error)
{
	if (error->code == FTD_ERR_CLOSED)
		return STATUS_OK;
	say("%s", error->message);
	return error->code == FTD_ERR_USAGE ? STATUS_USAGE : STATUS_FAILED;
}

enum status print_help(const char *help)
{
	return fputs(help, stdout) < 0 || fflush(stdout) ? STATUS_FAILED : STATUS_OK;
}

enum status say_bad_option(int result, char **argv, const char *short_options, const char *command)
{
	/* Inside a group such as -xq, getopt has not moved past the argument yet. */
	const char letter[] = { '-', (char)optopt, '\0' };
	bool is_letter = optopt > 0 && optopt <= CHAR_MAX && !strchr(short_options, optopt);

	if (result == ':')
		say("%s needs a value; see '%s --help'", argv[optind - 1], command);
	else if (optopt && !is_letter && strchr(argv[optind - 1], '='))
		say("%.*s takes no value; see '%s --help'", (int)strcspn(argv[optind - 1], "="),
		    argv[optind - 1], command);
	else
		say("unknown option '%s'; see '%s --help'", is_letter ? letter : argv[optind - 1],
		    command);
	return STATUS_USAGE;
}

struct size_text show_size(uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
	struct size_text shown;
	double size = (double)bytes / 1024;
	size_t unit = 0;

	for (; size >= 1024 && unit < 3; unit++)
		size /= 1024;
	snprintf(shown.text, sizeof(shown.text), "%.1f %s", size, units[unit]);
	return shown;
}

static void note_signal(int number)
{
	caught = number;
}

void catch_stop_signals(void)
{
	struct sigaction stop = { .sa_handler = note_signal }, hangup;

	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	sigaction(SIGQUIT, &stop, NULL);
	/* nohup asks to outlive the terminal. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &stop, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

int stop_signal(void)
{
	return caught;
}
