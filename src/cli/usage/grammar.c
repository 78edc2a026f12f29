#include "cli/usage/grammar.h"

#include <string.h>

static bool is_named(const char *name, const char *text, size_t length)
{
	return name && strlen(name) == length && strncmp(name, text, length) == 0;
}

const struct command *command_named(const char *word)
{
	for (const struct command *command = commands; command->name; command++) {
		if (strcmp(command->name, word) == 0)
			return command;
	}
	return commands;
}

const struct flag *flag_spelled(const char *spelling, size_t length, unsigned groups)
{
	if (length < 2 || spelling[0] != '-')
		return NULL;
	for (const struct flag *flag = flags; flag->name; flag++) {
		bool fits = spelling[1] == '-' ? is_named(flag->name, spelling + 2, length - 2)
		                               : length == 2 && flag->letter == spelling[1];

		if (fits && flag->group & groups)
			return flag;
	}
	return NULL;
}

const struct flag *flag_meant(const char *member, size_t length, unsigned groups)
{
	for (const struct flag *flag = flags; flag->name; flag++) {
		if (is_named(flag->member, member, length) && flag->group & groups)
			return flag;
	}
	return NULL;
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
		if (is_named(word, words, length))
			return true;
	}
	return false;
}
