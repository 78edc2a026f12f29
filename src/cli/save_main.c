/* `ftdecode-save`: the save command alone, for machines that have no libraries to decode with. */
#include "cli/commands.h"

int main(int argc, char **argv)
{
	ignore_write_signals();
	return (int)run_save(read_command_line(command_named("save"), argc, argv));
}
