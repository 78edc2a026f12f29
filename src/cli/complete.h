/*
 * `ftdecode --complete INDEX WORD...`, which packaging/completion.bash calls: what can stand at
 * WORD number INDEX, counting from 0 after the program's name.
 *
 * It prints one candidate a line. The line "/files" or "/folders" asks the shell to add those.
 */
#pragma once

#include "cli/usage/messages.h"

enum status print_completions(int argc, char **argv);
