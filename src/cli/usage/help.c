/* Help screens, made from the tables of commands and options. They go to standard output. */
#include "cli/usage/usage.h"

#define SCREEN_WIDTH 80
#define TITLE_WIDTH 7
#define FLAG_WIDTH 23

/* The options that commands share, each with a screen of its own. */
static const struct section {
	const char *name;
	unsigned groups;
	const char *about;
} sections[] = {
	{ "output", GROUP_FILE | GROUP_REPORT | GROUP_QUIET,
	  "  --to      ending    holds\n"
	  "  text      .txt      the kernel's own lines, or an answer's table\n"
	  "  json      .jsonl    an object for each record; an answer takes .json\n"
	  "  csv       .csv      a column for each field\n"
	  "  perfetto  .pftrace  Perfetto's protobuf, with scheduler rows and thread states\n"
	  "  timeline  .json     Trace Event JSON\n"
	  "  dat       .dat      a trace.dat, for trace-cmd and KernelShark\n"
	  "  capture             a small folder that decodes to the same lines\n"
	  "  flame     .svg      a profile's flame graph\n"
	  "  folded    .folded   a profile's stacks\n" },
	{ "select", SELECTING_GROUPS,
	  "A record is selected if it passes every option. A LIST has commas, and its\n"
	  "option may be repeated. In an answer, the selection picks the results.\n" },
	{ "text", GROUP_TIMES | GROUP_COLUMNS,
	  "--since, --until and --at read times as these options print them.\n" },
	{ "input", GROUP_INPUT,
	  "CAPTURE is a saved folder, a trace.dat, a crash dump, a perf.data, a hitrace\n"
	  "file, a trace as text, an archive of one of these, or - for standard input.\n"
	  "Each option supplies or overrides what would be found in it.\n" },
};

static void explain_flags(unsigned groups)
{
	for (const struct flag *flag = flags; flag->name; flag++) {
		struct phrase usage = { "" };

		if (!(flag->group & groups))
			continue;
		if (flag->letter)
			append(&usage, "-%c, ", flag->letter);
		append(&usage, "--%s", flag->name);
		if (flag->value)
			append(&usage, flag->storage == STORE_OPTIONAL ? " [%s]" : " %s",
			       flag->value);
		printf("  %-*s%s\n", FLAG_WIDTH, usage.text, flag->help);
	}
}

/* Only the names, as many to a line as fit. */
static void list_flags(const struct section *section, unsigned groups)
{
	int column = printf("%-*s", TITLE_WIDTH, section->name);

	for (const struct flag *flag = flags; flag->name; flag++) {
		struct phrase name = show_flag(flag);

		if (!(flag->group & section->groups & groups))
			continue;
		if (column + 1 + (int)strlen(name.text) > SCREEN_WIDTH)
			column = printf("\n%*s", TITLE_WIDTH, "") - 1;
		column += printf(" %s", name.text);
	}
	putchar('\n');
}

static void point_to_sections(unsigned groups)
{
	struct phrase names = { "" };

	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		if (sections[i].groups & groups & ~(unsigned)GROUP_QUIET)
			append(&names, "%s%s", *names.text ? "|" : "", sections[i].name);
	}
	if (*names.text)
		printf("More options: 'ftdecode help %s'\n", names.text);
}

void print_help(const struct command *command)
{
	if (!command->help)
		command = commands;
	printf("%s\n", command->help);
	if (command->kinds) {
		int first_line = (int)((char *)memrchr(command->kinds, ' ', 80 - strlen("KIND:")) -
		                       command->kinds);

		printf("KIND: %.*s\n %s\n\n", first_line, command->kinds,
		       command->kinds + first_line);
	}
	if (command->own_groups) {
		explain_flags(command->own_groups);
		putchar('\n');
		point_to_sections(command->groups & ~command->own_groups);
	} else {
		for (size_t i = 0; i < COUNT_OF(sections); i++)
			list_flags(&sections[i], command->groups);
		puts("'ftdecode help select' explains a group above, 'ftdecode help state' a command.");
	}
	printf("Exit status: %s\n", command->statuses);
}

struct phrase help_subjects(void)
{
	struct phrase words = { "" };

	for (const struct command *command = commands; command->name; command++) {
		if (*command->name && command->help)
			append(&words, " %s", command->name);
	}
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		append(&words, " %s", sections[i].name);
	return words;
}

void print_help_on(const char *subject)
{
	if (!has_word(help_subjects().text, subject))
		refuse("there is help on %s, not on '%s'", show_choices(help_subjects().text).text,
		       subject);
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		if (is_same(sections[i].name, subject)) {
			printf("%s\n", sections[i].about);
			explain_flags(sections[i].groups);
			return;
		}
	}
	print_help(command_named(subject));
}

void exit_after_printing(void)
{
	if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
		fail("cannot write to standard output: %s", strerror(errno));
	exit(STATUS_OK);
}
