#include <string.h>

#include "cli/commands.h"
#include "cli/usage/signals.h"
#include "cli/usage/usage.h"

int main(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "";
	const struct command *command = command_named(word);
	int skipped = *command->name ? 1 : 0;
	struct arguments arguments;

	ignore_write_signals();
	if (strcmp(word, "--complete") == 0)
		return print_completions(argc - 2, argv + 2);
	enum status status = read_command_line(command, argc - skipped, argv + skipped, &arguments);

	if (status == STATUS_GO_ON)
		status = command->action == ACTION_SAVE ? run_save(&arguments)
		                                        : run_on_capture(&arguments);
	arguments_free(&arguments);
	return status;
}
