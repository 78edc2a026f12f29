/* Says what a mistyped option or command was probably meant to be. */
#include "cli/usage/usage.h"

#define MOST_SLIPS 2

/* Whether `slips` letters added, dropped, changed or swapped turn `typed` into `name`. */
static bool is_within(const char *typed, const char *name, size_t slips)
{
	for (; *name && tolower((unsigned char)*typed) == *name; name++)
		typed++;
	if (!*typed || !*name)
		return strlen(typed) + strlen(name) <= slips;
	if (!slips--)
		return false;
	return is_within(typed + 1, name, slips) || is_within(typed, name + 1, slips) ||
	       is_within(typed + 1, name + 1, slips) ||
	       (typed[0] == name[1] && typed[1] == name[0] &&
	        is_within(typed + 2, name + 2, slips));
}

/* Two slips would match a short word to almost any other. */
static size_t slips_allowed(const char *typed)
{
	size_t length = strlen(typed);

	return length > 5 ? MOST_SLIPS : length > 1;
}

const struct command *command_near(const char *word)
{
	for (size_t slips = 0; slips <= slips_allowed(word); slips++) {
		for (const struct command *command = commands; command->name; command++) {
			if (*command->name && is_within(word, command->name, slips))
				return command;
		}
	}
	return NULL;
}

static const struct flag *flag_near(const char *typed, unsigned groups)
{
	for (size_t slips = 0; slips <= slips_allowed(typed); slips++) {
		for (const struct flag *flag = flags; flag->name; flag++) {
			if (flag->group & groups && is_within(typed, flag->name, slips))
				return flag;
		}
	}
	return NULL;
}

/* The options that start with `typed`, as words. */
static struct phrase completions_of(const char *typed, unsigned groups)
{
	struct phrase words = { "" };

	for (const struct flag *flag = flags; flag->name && strlen(typed) > 1; flag++) {
		if (flag->group & groups && strncmp(flag->name, typed, strlen(typed)) == 0)
			append(&words, " --%s", flag->name);
	}
	return words;
}

static struct phrase takers_of(const struct flag *flag)
{
	struct phrase words = { "" };

	for (const struct command *command = commands; command->name; command++) {
		if (command->groups & flag->group)
			append(&words, " %s", *command->name ? command->name : "decoding");
	}
	return words;
}

void refuse_option(const struct command *command, const char *word)
{
	struct phrase typed = phrase_of("%.*s", (int)strcspn(word, "="), word);
	const char *name = typed.text + strspn(typed.text, "-");
	const struct flag *elsewhere = flag_spelled(word, ~0U);
	const struct flag *near = flag_near(name, command->groups);
	struct phrase longer = completions_of(name, command->groups);

	if (elsewhere && !(near && near->noun != NOUN_OTHER && near->noun == elsewhere->noun))
		refuse("%s goes only with %s; see '%s --help'", typed.text,
		       show_choices(takers_of(elsewhere).text).text, show_command(command).text);
	if (*longer.text)
		refuse("unknown option '%s'; did you mean %s?", typed.text,
		       show_choices(longer.text).text);
	if (near)
		refuse("unknown option '%s'; did you mean --%s?", typed.text, near->name);
	refuse("unknown option '%s'; see '%s --help'", typed.text, show_command(command).text);
}
