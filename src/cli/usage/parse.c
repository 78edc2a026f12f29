/* Turns a command line into a struct arguments, or into help, or into one line on what is wrong. */
#include "cli/usage/usage.h"

#include <getopt.h>

#define FIRST_ROW 256 /* what getopt returns for the table's first option */

const struct command *command_named(const char *word)
{
	for (const struct command *command = commands; command->name; command++) {
		if (is_same(command->name, word))
			return command;
	}
	return commands;
}

const struct flag *flag_spelled(const char *word, unsigned groups)
{
	struct phrase spelling = phrase_of("%.*s", (int)strcspn(word, "="), word);

	for (const struct flag *flag = flags; flag->name && word[0] == '-'; flag++) {
		bool fits = word[1] == '-' ? is_same(flag->name, spelling.text + 2)
		                           : strlen(spelling.text) == 2 && flag->letter == word[1];

		if (fits && flag->group & groups)
			return flag;
	}
	return NULL;
}

/* Lists a command's options as getopt wants them, and returns their letters. */
static struct phrase describe_options(const struct command *command, struct option *option)
{
	struct phrase letters = { ":" };

	for (const struct flag *flag = flags; flag->name; flag++) {
		int takes = flag->storage == STORE_OPTIONAL ? optional_argument
		            : flag->value                   ? required_argument
		                                            : no_argument;

		if (!(flag->group & command->groups))
			continue;
		*option++ =
			(struct option){ flag->name, takes, NULL, FIRST_ROW + (int)(flag - flags) };
		if (flag->letter)
			append(&letters, "%c%s", flag->letter, flag->value ? ":" : "");
	}
	return letters;
}

static void take_options(int argc, char **argv, struct arguments *arguments)
{
	const struct command *command = arguments->command;
	struct option options[MAX_FLAGS] = { 0 };
	struct phrase letters = describe_options(command, options);

	while (!(arguments->groups & GROUP_HELP)) {
		int next = optind;

		while (next < argc && (argv[next][0] != '-' || !argv[next][1]))
			next++;
		/* getopt would take a long option with one dash for a row of letters. */
		if (next < argc && flag_spelled(phrase_of("-%s", argv[next]).text, command->groups))
			refuse_option(command, argv[next]);
		int result = getopt_long(argc, argv, letters.text, options, NULL);

		if (result == -1)
			return;
		if (result == ':')
			refuse("%s needs a value; see '%s --help'", argv[optind - 1],
			       show_command(command).text);
		if (result == '?' && optopt >= FIRST_ROW)
			refuse("--%s takes no value; see '%s --help'",
			       flags[optopt - FIRST_ROW].name, show_command(command).text);
		if (result == '?')
			refuse_option(command,
			              optopt ? phrase_of("-%c", optopt).text : argv[optind - 1]);
		store_value(arguments,
		            result >= FIRST_ROW
		                    ? &flags[result - FIRST_ROW]
		                    : flag_spelled(phrase_of("-%c", result).text, command->groups),
		            optarg);
	}
}

static bool exists(const char *path)
{
	struct stat status;

	return is_same(path, "-") || lstat(path, &status) == 0 || errno != ENOENT;
}

/*
 * A kind of latency, or the pattern of --events, may stand before or after the capture, which is
 * the one that exists. Takes it out of `words`, and returns it; NULL if there is none.
 */
static const char *take_word(const struct arguments *arguments, char ***words, int *count)
{
	char **word = *words;
	bool is_kind = *count && has_word(arguments->command->kinds, word[0]);
	bool is_first;

	if (*count == 1 && (arguments->open.cpu_dir || (is_kind && !exists(word[0]))))
		is_first = true;
	else if (*count == 2)
		is_first =
			is_kind || !exists(word[0]) || (exists(word[1]) && !strchr(word[0], '/'));
	else
		return NULL;
	*words += is_first;
	--*count;
	return word[!is_first];
}

static bool is_bank(const char *word)
{
	const char *at = strrchr(word, '@');

	return at && at[1] >= '0' && at[1] <= '9' && !exists(word);
}

/* Words of the form FILE@ADDRESS that follow each other are one capture. Returns the new count. */
static int join_banks(char **words, int count, char **banks)
{
	int kept = 0;

	for (int i = 0; i < count; i++) {
		if (!is_bank(words[i]) || (*banks && words[kept - 1] != *banks)) {
			words[kept++] = words[i];
			continue;
		}
		kept += !*banks;
		add_to_list(banks, words[i]);
		words[kept - 1] = *banks;
	}
	return kept;
}

/* Decoding needs no word of its own, so a slip in another command looks like a capture. */
static void check_for_a_command(char **words, int count)
{
	const struct command *near = exists(words[0]) ? NULL : command_near(words[0]);

	if (near && is_same(near->name, words[0]))
		refuse("the command comes first: 'ftdecode %s ...'", near->name);
	if (near)
		refuse("'%s' is neither a command nor a capture; did you mean '%s'?", words[0],
		       near->name);
	if (count > 1 && *command_named(words[1])->name)
		refuse("the command comes first: 'ftdecode %s %s'", words[1], words[0]);
	if (count > 1 && !exists(words[0]) && !strchr(words[0], '/'))
		refuse("'%s' is neither a command nor a capture; see 'ftdecode --help'", words[0]);
}

static void take_capture(char **words, int count, struct arguments *arguments)
{
	const struct command *command = arguments->command;
	const char *word;

	count = join_banks(words, count, &arguments->banks);
	if (command->topic == FTD_ASK_DIFF) {
		if (count != 2 || arguments->open.cpu_dir)
			refuse("name two captures, the good one first; see 'ftdecode diff --help'");
		if (is_same(words[0], "-") && is_same(words[1], "-"))
			refuse("standard input can hold only one of the two captures");
		arguments->good_path = *words++;
		count--;
	}
	if (command->kinds)
		arguments->question.kind = take_word(arguments, &words, &count);
	if (arguments->listed_events && (word = take_word(arguments, &words, &count)))
		arguments->listed_events = word;
	if (command->action == ACTION_DECODE && count)
		check_for_a_command(words, count);
	if (count > 1)
		refuse("'%s' is one capture too many%s", words[1],
		       command->groups & GROUP_FILE ? "; the output is named with -o" : "");
	if (!count && !arguments->open.cpu_dir && exists(command->name))
		refuse("no capture given; to decode the one named '%s', write ./%s", command->name,
		       command->name);
	if (!count && !arguments->open.cpu_dir)
		refuse("no capture given; see '%s --help'", show_command(command).text);
	arguments->path = count ? words[0] : NULL;
	if (is_same(arguments->path, "-") && isatty(STDIN_FILENO))
		refuse("- reads a capture from standard input, which is a terminal");
}

/* What one option means for another part. */
static void complete_parts(struct arguments *arguments)
{
	if (arguments->endian)
		arguments->open.endian =
			is_same(arguments->endian, "big") ? FTD_ENDIAN_BIG : FTD_ENDIAN_LITTLE;
	arguments->question.topic = arguments->command->topic;
	arguments->write.threads = arguments->open.threads;
	arguments->selection.text_flags = arguments->write.text_flags;
	arguments->save.follow |= arguments->save.duration_ms != 0;
}

struct arguments *read_command_line(const struct command *command, int argc, char **argv)
{
	static struct arguments arguments = {
		.open.size = sizeof(arguments.open),
		.selection.size = sizeof(arguments.selection),
		.write.size = sizeof(arguments.write),
		.question.size = sizeof(arguments.question),
		.save.size = sizeof(arguments.save),
	};

	arguments.command = command;
	take_options(argc, argv, &arguments);
	complete_parts(&arguments);
	if (arguments.wants_version)
		printf("%s " FTD_VERSION "\n",
		       command->action == ACTION_SAVE ? "ftdecode-save" : "ftdecode");
	else if (arguments.wants_help || (command->action == ACTION_HELP && optind == argc))
		print_help(command);
	else if (command->action == ACTION_HELP)
		print_help_on(argv[optind]);
	if (arguments.groups & GROUP_HELP || command->action == ACTION_HELP)
		exit_after_printing();
	if (command->action != ACTION_SAVE)
		take_capture(argv + optind, argc - optind, &arguments);
	else if (argc - optind == 1)
		arguments.path = argv[optind];
	else
		refuse("name one folder to save into; see 'ftdecode save --help'");
	return &arguments;
}
