#include "cli/commands.h"

int main(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "";
	const struct command *command = command_named(word);
	int skipped = *command->name ? 1 : 0;

	ignore_write_signals();
	if (is_same(word, "--complete"))
		print_completions(argc - 2, argv + 2);
	struct arguments *arguments = read_command_line(command, argc - skipped, argv + skipped);

	if (command->action == ACTION_SAVE)
		return (int)run_save(arguments);
	return (int)run_on_capture(arguments);
}
