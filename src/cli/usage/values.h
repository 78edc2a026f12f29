/* Checks an option's value, and stores it where the table of options says. */
#pragma once

#include "cli/usage/messages.h"

/* `value` must outlive `arguments`. It says what is wrong with a value that it refuses. */
enum status store_value(struct arguments *arguments, const struct flag *flag, const char *value);
/* Frees the lists that repeated options added up to. */
void arguments_free(struct arguments *arguments);
