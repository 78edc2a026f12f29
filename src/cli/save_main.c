/* `ftdecode-save`: the save command alone, for machines that have no libraries to decode with. */
#include <stdio.h>
#include <string.h>

#include "cli/save.h"
#include "ftdecode.h"

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "--version") == 0)
		return puts("ftdecode-save " FTD_VERSION) < 0 || fflush(stdout) != 0;
	return save_command(argc, argv);
}
