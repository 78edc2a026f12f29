#include "cli/usage/usage.h"

#include <stdarg.h>

struct phrase phrase_of(const char *format, ...)
{
	struct phrase phrase;
	va_list args;

	va_start(args, format);
	vsnprintf(phrase.text, sizeof(phrase.text), format, args);
	va_end(args);
	return phrase;
}

void append(struct phrase *phrase, const char *format, ...)
{
	size_t used = strlen(phrase->text);
	va_list args;

	va_start(args, format);
	vsnprintf(phrase->text + used, sizeof(phrase->text) - used, format, args);
	va_end(args);
}

struct phrase show_size(uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
	double size = (double)bytes / 1024;
	size_t unit = 0;

	for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
		size /= 1024;
	return phrase_of("%.1f %s", size, units[unit]);
}

struct phrase show_flag(const struct flag *flag)
{
	return flag->letter ? phrase_of("-%c", flag->letter) : phrase_of("--%s", flag->name);
}

struct phrase show_command(const struct command *command)
{
	return phrase_of("ftdecode%s%s", *command->name ? " " : "", command->name);
}

struct phrase show_choices(const char *words)
{
	struct phrase shown = { "" };

	for (size_t length = 0; (length = next_word(&words, length));) {
		const char *joint = words[length] ? ", " : " or ";

		append(&shown, "%s%.*s", *shown.text ? joint : "", (int)length, words);
	}
	return shown;
}

size_t next_word(const char **at, size_t last_length)
{
	if (!*at)
		return 0;
	*at += last_length;
	*at += strspn(*at, " ");
	return strcspn(*at, " ");
}

bool has_word(const char *words, const char *word)
{
	for (size_t length = 0; (length = next_word(&words, length));) {
		if (strncmp(word, words, length) == 0 && !word[length])
			return true;
	}
	return false;
}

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

void say_line(const char *text)
{
	struct phrase line;
	int length = 0;

	for (const char *at = text; *at;) {
		size_t size = control_size(at);

		line.text[length++] = (char)(size ? '?' : *at);
		at += size ? size : 1;
	}
	fprintf(stderr, "ftdecode: %.*s\n", length, line.text);
}

void say_and_exit(enum status status, const char *text)
{
	say_line(text);
	exit((int)status);
}

/* The option that the library means by ".member" or "FTD_FLAG": the command's own, or else any. */
static const struct flag *flag_meant(const struct command *command, const char *member)
{
	const struct flag *found = NULL;

	for (const struct flag *flag = flags; flag->name; flag++) {
		if (is_same(flag->member, member) && (!found || flag->group & command->groups))
			found = flag;
	}
	return found;
}

static struct phrase with_flags(const struct command *command, const char *message)
{
	struct phrase line = { "" };

	for (const char *open; (open = strchr(message, '`'));) {
		const char *name = open + 1;
		int length = (int)strcspn(name, "`");
		const struct flag *flag =
			name[length] ? flag_meant(command, phrase_of("%.*s", length, name).text)
				     : NULL;

		append(&line, "%.*s%s", (int)(open - message), message,
		       flag ? show_flag(flag).text : "`");
		message = flag ? name + length + 1 : name;
	}
	append(&line, "%s", message);
	return line;
}

void say_warning(const struct command *command, const char *warning)
{
	say("warning: %s", with_flags(command, warning).text);
}

enum status say_error(const struct command *command, const struct ftd_error *error)
{
	if (error->code == FTD_ERR_CLOSED)
		return STATUS_OK;
	say("%s", with_flags(command, error->message).text);
	return error->code == FTD_ERR_USAGE ? STATUS_USAGE : STATUS_FAILED;
}
