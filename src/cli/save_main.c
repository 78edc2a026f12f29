/* `ftdecode-save`: the save command alone, for machines that have no libraries to decode with. */
#include "cli/commands.h"
#include "cli/usage/signals.h"
#include "cli/usage/usage.h"

int main(int argc, char **argv)
{
	struct arguments arguments;

	ignore_write_signals();
	enum status status = read_command_line(command_named("save"), argc, argv, &arguments);

	if (status == STATUS_GO_ON)
		status = run_save(&arguments);
	arguments_free(&arguments);
	return status;
}
