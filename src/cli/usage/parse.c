/* Turns a command line into a struct arguments, or into help, or into one line on what is wrong. */
#include "cli/usage/usage.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_ROW 256 /* what getopt returns for the table's first option */

/* One command's options, as getopt wants them. */
struct syntax {
	struct option options[MAX_FLAGS];
	char letters[2 * MAX_FLAGS];
};

static void describe_options(const struct command *command, struct syntax *syntax)
{
	struct option *option = syntax->options;

	*syntax = (struct syntax){ .letters = ":" };
	for (const struct flag *flag = flags; flag->name; flag++) {
		int takes = flag->storage == STORE_OPTIONAL ? optional_argument
		            : flag->value                   ? required_argument
		                                            : no_argument;

		if (!(flag->group & command->groups))
			continue;
		*option++ =
			(struct option){ flag->name, takes, NULL, FIRST_ROW + (int)(flag - flags) };
		if (flag->letter)
			append(syntax->letters, sizeof(syntax->letters), "%c%s", flag->letter,
			       flag->value ? ":" : "");
	}
}

/* For when getopt has returned ':' or '?', with `word` the last that it has moved past. */
static enum status refuse_word(const struct command *command, int result, const char *word)
{
	const char letter[] = { '-', (char)optopt, '\0' };

	if (result == ':')
		return refuse("%s needs a value; see '%s --help'", word,
		              show_command(command).text);
	if (optopt >= FIRST_ROW)
		return refuse("--%s takes no value; see '%s --help'",
		              flags[optopt - FIRST_ROW].name, show_command(command).text);
	return refuse_option(command, optopt ? letter : word);
}

/* A long option with one dash, which getopt would take for a row of letters. */
static bool lacks_a_dash(const struct command *command, const char *word)
{
	struct phrase spelling = { "-" };

	append(spelling.text, sizeof(spelling.text), "%s", word);
	return word[0] == '-' &&
	       flag_spelled(spelling.text, strcspn(spelling.text, "="), command->groups);
}

static enum status take_options(int argc, char **argv, struct arguments *arguments)
{
	const struct command *command = arguments->command;
	enum status status = STATUS_GO_ON;
	struct syntax syntax;

	describe_options(command, &syntax);
	while (status == STATUS_GO_ON && !(arguments->groups & GROUP_HELP)) {
		int next = optind;

		while (next < argc && (argv[next][0] != '-' || !argv[next][1]))
			next++;
		if (next < argc && lacks_a_dash(command, argv[next]))
			return refuse_option(command, argv[next]);
		int result = getopt_long(argc, argv, syntax.letters, syntax.options, NULL);
		const char letter[] = { '-', (char)result };

		if (result == -1)
			break;
		if (result == ':' || result == '?')
			return refuse_word(command, result, argv[optind - 1]);
		status = store_value(arguments,
		                     result >= FIRST_ROW ? &flags[result - FIRST_ROW]
		                                         : flag_spelled(letter, 2, command->groups),
		                     optarg);
	}
	return status;
}

static bool exists(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 || lstat(path, &status) == 0 || errno != ENOENT;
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

static enum status refuse_extra_word(const struct command *command, char **words)
{
	if (command->action == ACTION_DECODE && *command_named(words[1])->name)
		return refuse("the command comes first: 'ftdecode %s %s'", words[1], words[0]);
	if (command->action == ACTION_DECODE && !exists(words[0]) && !strchr(words[0], '/'))
		return refuse("'%s' is neither a command nor a capture; see 'ftdecode --help'",
		              words[0]);
	return refuse("'%s' is one capture too many%s", words[1],
	              command->groups & GROUP_FILE ? "; the output is named with -o" : "");
}

static bool is_bank(const char *word)
{
	const char *at = strrchr(word, '@');

	return at && at[1] >= '0' && at[1] <= '9' && !exists(word);
}

/* Words of the form FILE@ADDRESS that follow each other are one capture. */
static enum status join_banks(char **words, int *count, struct arguments *arguments)
{
	int kept = 0;

	for (int i = 0; i < *count; i++) {
		bool is_first = !arguments->banks;

		if (!is_bank(words[i]) || (!is_first && words[kept - 1] != arguments->banks)) {
			words[kept++] = words[i];
			continue;
		}
		enum status status = add_to_list(&arguments->banks, words[i]);

		if (status != STATUS_GO_ON)
			return status;
		kept += is_first;
		words[kept - 1] = arguments->banks;
	}
	*count = kept;
	return STATUS_GO_ON;
}

static enum status take_capture(char **words, int count, struct arguments *arguments)
{
	const struct command *command = arguments->command, *near;
	enum status status = join_banks(words, &count, arguments);
	const char *word;

	if (status != STATUS_GO_ON)
		return status;
	if (command->topic == FTD_ASK_DIFF) {
		if (count != 2 || arguments->open.cpu_dir)
			return refuse(
				"name two captures, the good one first; see 'ftdecode diff --help'");
		if (strcmp(words[0], "-") == 0 && strcmp(words[1], "-") == 0)
			return refuse("standard input can hold only one of the two captures");
		arguments->good_path = *words++;
		count--;
	}
	if (command->kinds)
		arguments->question.kind = take_word(arguments, &words, &count);
	if (arguments->listed_events && (word = take_word(arguments, &words, &count)))
		arguments->listed_events = word;
	if (command->action == ACTION_DECODE && count && !exists(words[0]) &&
	    (near = command_near(words[0])))
		return strcmp(near->name, words[0]) == 0
		               ? refuse("the command comes first: 'ftdecode %s ...'", near->name)
		               : refuse("'%s' is neither a command nor a capture; did you mean '%s'?",
		                        words[0], near->name);
	if (count > 1)
		return refuse_extra_word(command, words);
	if (!count && !arguments->open.cpu_dir)
		return exists(command->name)
		               ? refuse("no capture given; to decode the one named '%s', write ./%s",
		                        command->name, command->name)
		               : refuse("no capture given; see '%s --help'",
		                        show_command(command).text);
	arguments->path = count ? words[0] : NULL;
	if (count && strcmp(words[0], "-") == 0 && isatty(STDIN_FILENO))
		return refuse("- reads a capture from standard input, which is a terminal");
	return STATUS_GO_ON;
}

/* What one option means for another part. */
static void complete_parts(struct arguments *arguments)
{
	if (arguments->endian)
		arguments->open.endian =
			strcmp(arguments->endian, "big") == 0 ? FTD_ENDIAN_BIG : FTD_ENDIAN_LITTLE;
	arguments->write.threads = arguments->open.threads;
	arguments->selection.text_flags = arguments->write.text_flags;
	arguments->save.follow |= arguments->save.duration_ms != 0;
}

enum status read_command_line(const struct command *command, int argc, char **argv,
                              struct arguments *arguments)
{
	*arguments = (struct arguments){
		.command = command,
		.open.size = sizeof(arguments->open),
		.selection.size = sizeof(arguments->selection),
		.write.size = sizeof(arguments->write),
		.question = { .size = sizeof(arguments->question), .topic = command->topic },
		.save.size = sizeof(arguments->save),
	};
	enum status status = take_options(argc, argv, arguments);
	int count = argc - optind;

	if (status != STATUS_GO_ON)
		return status;
	if (arguments->wants_version) {
		printf("%s " FTD_VERSION "\n",
		       command->action == ACTION_SAVE ? "ftdecode-save" : "ftdecode");
		return finish_printing();
	}
	if (arguments->wants_help || (command->action == ACTION_HELP && !count))
		return print_help(command);
	if (command->action == ACTION_HELP)
		return print_help_on(argv[optind]);
	complete_parts(arguments);
	if (command->action != ACTION_SAVE)
		return take_capture(argv + optind, count, arguments);
	arguments->path = argv[optind];
	return count == 1 ? STATUS_GO_ON
	                  : refuse("name one folder to save into; see 'ftdecode save --help'");
}
