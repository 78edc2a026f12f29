/*
 * The traced machine's instruction set, under one name for each, as uname -m prints it. The names
 * that these return are constants. Each returns NULL where the evidence does not decide.
 */
#pragma once

#include "kernel/machine.h"

/* From any spelling of it, such as "amd64" or "armv7l". It must suit the machine's words. */
const char *architecture_named(const struct machine *machine, struct view name);
/* From a text with such a spelling among its words: /proc/version, or what uname -a prints. */
const char *architecture_mentioned(const struct machine *machine, struct view text);
