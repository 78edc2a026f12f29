/* The `save` command, which `ftdecode` and the stand-alone `ftdecode-save` share. */
#pragma once

/* argv[0] is the command word. Returns the exit status: 0, 1 if it failed, 2 for wrong usage. */
int save_command(int argc, char **argv);
