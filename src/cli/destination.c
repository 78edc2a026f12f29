#include "cli/destination.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/usage/signals.h"

static bool is_set(const char *variable, const char *value)
{
	const char *found = getenv(variable);

	return found && (value ? strcmp(found, value) == 0 : *found != '\0');
}

/* A file that is written under another name first, as against a pipe or a device. */
static bool needs_tidying(const char *path)
{
	struct stat status;

	return path && strcmp(path, "-") != 0 &&
	       (stat(path, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

bool output_is_piped(const struct arguments *arguments)
{
	const char *path = arguments->write.path;
	struct stat status;

	if (path && strcmp(path, "-") != 0)
		return !needs_tidying(path);
	return fstat(STDOUT_FILENO, &status) != 0 ||
	       !(S_ISREG(status.st_mode) || S_ISCHR(status.st_mode));
}

static bool reads_a_pipe(const struct arguments *arguments)
{
	struct stat status;

	return arguments->path && strcmp(arguments->path, "-") == 0 &&
	       fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

static bool is_still_fed(const struct arguments *arguments)
{
	struct pollfd input = { .fd = STDIN_FILENO };

	return reads_a_pipe(arguments) && poll(&input, 1, 0) == 0;
}

/* Less is the one pager that can be asked to pass colours on. */
static bool pager_shows_color(void)
{
	const char *pager = getenv("PAGER");

	return !pager || !*pager ||
	       (strncmp(basename(pager), "less", 4) == 0 && !strpbrk(pager, "|>"));
}

static enum status start_pager(struct destination *destination)
{
	const char *pager = getenv("PAGER"), *options = getenv("LESS");
	char with_color[1024] = "-R ";

	append(with_color, sizeof(with_color), "%s", options ? options : "-FX");
	if (setenv("LESS", with_color, 1) != 0)
		return say_no_memory();
	/* The user's own command, so a shell is what is wanted. NOLINTNEXTLINE(cert-env33-c) */
	destination->pager = popen(
		pager && *pager ? pager : "command -v less >/dev/null && exec less || exec cat",
		"w");
	if (!destination->pager) {
		say("cannot start the pager: %s; write to the terminal with -o -", strerror(errno));
		return STATUS_FAILED;
	}
	destination->write.fd = fileno(destination->pager);
	/* Ctrl-C belongs to the pager now. */
	signal(SIGINT, SIG_IGN);
	return STATUS_GO_ON;
}

/* An answer is printed once the work is done, so the bar is erased first. */
static bool write_over_bar(const void *bytes, size_t size, void *context)
{
	struct destination *destination = context;

	bar_end(&destination->bar);
	return fwrite(bytes, 1, size, stdout) == size && fflush(stdout) == 0;
}

enum place {
	PLACE_ELSEWHERE,
	PLACE_TERMINAL,
	PLACE_PAGER,
	PLACE_DEFAULT_FILE,
};

static enum place choose_place(const struct arguments *arguments)
{
	const struct ftd_write_options *write = &arguments->write;
	bool is_long =
		arguments->listed_events || arguments->question.top ||
		(arguments->command->action == ACTION_ANSWER && write->output != FTD_OUTPUT_TEXT);

	if (!isatty(STDOUT_FILENO) || (write->path && strcmp(write->path, "-") != 0))
		return PLACE_ELSEWHERE;
	if (write->path)
		return is_readable(write) ? PLACE_TERMINAL : PLACE_ELSEWHERE;
	if (!is_readable(write))
		return PLACE_DEFAULT_FILE;
	if (arguments->command->action == ACTION_DECODE) {
		/* Records that arrive through a pipe are shown as they come. */
		if (reads_a_pipe(arguments))
			return PLACE_TERMINAL;
		if (!(arguments->groups & SELECTING_GROUPS))
			return PLACE_DEFAULT_FILE;
		is_long = true;
	}
	return is_long && !is_set("PAGER", "cat") ? PLACE_PAGER : PLACE_TERMINAL;
}

static bool wants_color(const struct arguments *arguments, enum place place)
{
	if (arguments->write.output != FTD_OUTPUT_TEXT)
		return false;
	if (arguments->color && strcmp(arguments->color, "auto") != 0)
		return strcmp(arguments->color, "always") == 0;
	return (place == PLACE_TERMINAL || (place == PLACE_PAGER && pager_shows_color())) &&
	       !is_set("NO_COLOR", NULL) && !is_set("TERM", "dumb");
}

enum status destination_open(struct destination *destination, const struct arguments *arguments)
{
	struct ftd_write_options *write = &destination->write;
	enum place place = choose_place(arguments);
	bool is_shown = place == PLACE_TERMINAL || place == PLACE_PAGER;
	bool is_report = place == PLACE_TERMINAL && arguments->command->action != ACTION_DECODE;

	*destination = (struct destination){
		.bar = bar_new("", !arguments->quiet && !output_is_piped(arguments) &&
		                           (!is_shown || is_report)),
		.write = arguments->write,
	};
	write->progress = bar_update;
	write->write = is_report ? write_over_bar : NULL;
	write->context = destination;
	write->text_flags |= (is_shown ? FTD_TEXT_ESCAPE : 0U) |
	                     (wants_color(arguments, place) ? FTD_TEXT_COLOR : 0U);
	if (write->path && strcmp(write->path, "-") == 0)
		write->path = NULL;
	if (place == PLACE_DEFAULT_FILE) {
		write->path = choose_default_name(arguments->command, write);
		write->keep_existing = true;
	}
	if (needs_tidying(write->path))
		catch_stop_signals();
	if (is_still_fed(arguments))
		forgive_one_interrupt();
	return place == PLACE_PAGER ? start_pager(destination) : STATUS_GO_ON;
}

bool destination_close(struct destination *destination)
{
	bar_end(&destination->bar);
	return !destination->pager || pclose(destination->pager) == 0;
}
