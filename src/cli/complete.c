/*
 * `ftdecode --complete INDEX WORD...`, which packaging/completion.bash calls: what can stand at
 * WORD number INDEX, counting from 0 after the program's name.
 *
 * It prints one candidate a line. The line "/files" or "/folders" asks the shell to add those.
 */
#include "cli/commands.h"

#define PATIENCE 3 /* seconds that opening a capture may keep the prompt waiting */

/* A command line that is still being typed, so that nothing in it is an error. */
struct line {
	const struct command *command;
	const struct flag *flag; /* whose value is being typed; NULL if none */
	const char *word;        /* that is being typed */
	const char *stem;        /* its last part, which candidates must start with */
	const char *path;
	const char *events; /* the last that were named, whose fields are then the candidates */
	struct ftd_open_options open;
	int plain_words; /* that came before, and are no options */
};

static bool is_name_byte(char byte)
{
	return isalnum((unsigned char)byte) || strchr("_-:.", byte);
}

static void offer(const struct line *line, const char *name)
{
	/* Names come from a capture, and go onto a shell's command line. */
	for (const char *at = name; *at; at++) {
		if (!is_name_byte(*at))
			return;
	}
	if (strncmp(name, line->stem, strlen(line->stem)) == 0)
		printf("%.*s%s\n", (int)(line->stem - line->word), line->word, name);
}

static void offer_words(const struct line *line, const char *words)
{
	for (size_t length = 0; (length = next_word(&words, length));)
		offer(line, phrase_of("%.*s", (int)length, words).text);
}

static void offer_event(const struct line *line, const struct ftd_event *event)
{
	const char *system = ftd_event_system(event), *name = ftd_event_name(event);

	if (strchr(line->stem, ':')) {
		offer(line, phrase_of("%s:%s", system, name).text);
	} else {
		offer_words(line, system);
		offer(line, name);
	}
}

static void offer_from_capture(const struct line *line)
{
	alarm(PATIENCE);
	struct ftd_capture *capture = ftd_open(line->path, &line->open, NULL);

	if (!capture)
		return;
	const struct ftd_event *named = line->events ? ftd_event_find(capture, line->events) : NULL;

	for (size_t i = 0; i < ftd_event_count(capture); i++) {
		const struct ftd_event *event = ftd_event_at(capture, i);

		if (line->flag->noun == NOUN_EVENT) {
			offer_event(line, event);
		} else if (!named || event == named) {
			for (size_t j = 0; j < ftd_field_count(event); j++)
				offer_words(line, ftd_field_name(ftd_field_at(event, j)));
		}
	}
	ftd_close(capture);
}

static void offer_values(struct line *line)
{
	const struct flag *flag = line->flag;

	/* Only the last name of a list or of a filter is being typed. */
	for (line->stem = strchr(line->word, '\0');
	     line->stem > line->word && is_name_byte(line->stem[-1]);)
		line->stem--;
	offer_words(line, flag->noun == NOUN_OUTPUT ? line->command->outputs : flag->words);
	if (flag->noun == NOUN_EVENT || flag->noun == NOUN_FIELD)
		offer_from_capture(line);
	if (flag->noun == NOUN_FILE || (flag->storage == STORE_OPTIONAL && !line->path))
		puts("/files");
	if (flag->noun == NOUN_FOLDER)
		puts("/folders");
}

static void offer_plain_words(const struct line *line, bool is_first)
{
	if (line->command->action == ACTION_HELP) {
		offer_words(line, help_subjects().text);
		return;
	}
	for (const struct command *command = commands; is_first && command->name; command++)
		offer_words(line, command->name);
	if (!line->plain_words)
		offer_words(line, line->command->kinds);
	puts("/files");
}

/* Opening a pipe would wait, and would use up what it holds. */
static bool can_be_opened(const char *path)
{
	struct stat status;

	return !is_same(path, "-") && stat(path, &status) == 0 &&
	       (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode));
}

static void note_value(struct line *line, const struct flag *flag, const char *value)
{
	if (flag->offset == offsetof(struct arguments, open.cpu_dir))
		line->open.cpu_dir = value;
	else if (flag->offset == offsetof(struct arguments, open.formats))
		line->open.formats = value;
	else if (flag->offset == offsetof(struct arguments, open.instances))
		line->open.instance = value;
	else if (flag->offset == offsetof(struct arguments, selection.events))
		line->events = value;
	else if (flag->storage == STORE_OPTIONAL && can_be_opened(value))
		line->path = value;
}

static void read_line(struct line *line, int count, char **words, int index)
{
	const struct flag *waiting = NULL; /* for its value */

	for (int i = *line->command->name ? 1 : 0; i < count; i++) {
		const char *word = words[i];
		size_t length = strcspn(word, "=");
		const struct flag *flag = flag_spelled(word, line->command->groups);

		if (waiting && waiting->storage == STORE_OPTIONAL && word[0] == '-')
			waiting = NULL;
		if (i == index)
			line->flag = waiting ? waiting : word[length] ? flag : NULL;
		else if (waiting)
			note_value(line, waiting, word);
		else if (flag && word[length])
			note_value(line, flag, word + length + 1);
		else if (word[0] != '-' && can_be_opened(word))
			line->path = word;
		line->plain_words += i < index && !waiting && word[0] != '-';
		waiting = !waiting && flag && flag->value && !word[length] ? flag : NULL;
	}
}

void print_completions(int argc, char **argv)
{
	long index = argc ? strtol(argv[0], NULL, 10) : -1;
	char **words = argv + 1;

	if (index < 0 || index >= argc - 1)
		refuse("--complete takes a word's index, and then the words");
	struct line line = { .command = command_named(index ? words[0] : ""),
		             .word = words[index],
		             .stem = words[index],
		             .open.size = sizeof(line.open) };

	read_line(&line, argc - 1, words, (int)index);
	if (line.flag) {
		offer_values(&line);
	} else if (line.word[0] == '-') {
		for (const struct flag *flag = flags; flag->name; flag++) {
			if (flag->group & line.command->groups)
				offer(&line, phrase_of("--%s", flag->name).text);
		}
	} else {
		offer_plain_words(&line, index == 0);
	}
	exit_after_printing();
}
