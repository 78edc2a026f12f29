#include "cli/usage/messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define LINE_SIZE 4096

/* The size of the character at `at` if a terminal would obey it; else 0. */
static size_t control_size(const char *at)
{
	static const struct {
		const char *first, *last;
	} controls[] = {
		{ "\x01", "\x1f" },
		{ "\x7f", "\x7f" },
		{ "\xc2\x80", "\xc2\x9f" },
		/* Marks that turn the direction of text, and line separators. */
		{ "\xd8\x9c", "\xd8\x9c" },
		{ "\xe2\x80\x8e", "\xe2\x80\x8f" },
		{ "\xe2\x80\xa8", "\xe2\x80\xae" }, /* NOLINT(misc-misleading-bidirectional) */
		{ "\xe2\x81\xa6", "\xe2\x81\xa9" }, /* NOLINT(misc-misleading-bidirectional) */
	};

	for (size_t i = 0; i < COUNT_OF(controls); i++) {
		size_t size = strlen(controls[i].first);

		if (strncmp(at, controls[i].first, size) >= 0 &&
		    strncmp(at, controls[i].last, size) <= 0)
			return size;
	}
	return 0;
}

__attribute__((format(printf, 1, 0))) static void say_line(const char *format, va_list args)
{
	char line[LINE_SIZE], *to = line;

	vsnprintf(line, sizeof(line), format, args);
	for (const char *at = line; *at;) {
		size_t size = control_size(at);

		*to++ = (char)(size ? '?' : *at);
		at += size ? size : 1;
	}
	fprintf(stderr, "ftdecode: %.*s\n", (int)(to - line), line);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say_line(format, args);
	va_end(args);
}

enum status refuse(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say_line(format, args);
	va_end(args);
	return STATUS_USAGE;
}

enum status say_no_memory(void)
{
	say("out of memory");
	return STATUS_FAILED;
}

void append(char *text, size_t size, const char *format, ...)
{
	size_t used = strlen(text);
	va_list args;

	va_start(args, format);
	vsnprintf(text + used, size - used, format, args);
	va_end(args);
}

static void say_with_flags(const struct command *command, const char *label, const char *message)
{
	char line[LINE_SIZE] = "";

	for (const char *open; (open = strchr(message, '`'));) {
		const char *name = open + 1;
		size_t length = strcspn(name, "`");
		const struct flag *flag = flag_meant(name, length, command->groups);

		if (!flag)
			flag = flag_meant(name, length, ~0U);
		bool is_member = flag && name[length];

		append(line, sizeof(line), "%.*s%s", (int)(open - message), message,
		       is_member ? show_flag(flag).text : "`");
		message = is_member ? name + length + 1 : name;
	}
	say("%s%s%s", label, line, message);
}

void say_warning(const struct command *command, const char *warning)
{
	say_with_flags(command, "warning: ", warning);
}

enum status say_error(const struct command *command, const struct ftd_error *error)
{
	if (error->code == FTD_ERR_CLOSED)
		return STATUS_OK;
	say_with_flags(command, "", error->message);
	return error->code == FTD_ERR_USAGE ? STATUS_USAGE : STATUS_FAILED;
}

struct phrase show_size(uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
	struct phrase shown;
	double size = (double)bytes / 1024;
	size_t unit = 0;

	for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
		size /= 1024;
	snprintf(shown.text, sizeof(shown.text), "%.1f %s", size, units[unit]);
	return shown;
}

struct phrase show_flag(const struct flag *flag)
{
	struct phrase shown = { { '-', flag->letter } };

	if (!flag->letter)
		append(shown.text, sizeof(shown.text), "-%s", flag->name);
	return shown;
}

struct phrase show_command(const struct command *command)
{
	struct phrase shown = { "ftdecode" };

	if (*command->name)
		append(shown.text, sizeof(shown.text), " %s", command->name);
	return shown;
}

struct phrase show_choices(const char *words)
{
	struct phrase shown = { "" };

	for (size_t length = 0; (length = next_word(&words, length));) {
		const char *joint = words[length] ? ", " : " or ";

		append(shown.text, sizeof(shown.text), "%s%.*s", *shown.text ? joint : "",
		       (int)length, words);
	}
	return shown;
}
