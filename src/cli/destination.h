/*
 * Where output goes: a file, a pipe, the pager or the terminal itself, with the colour and the
 * progress bar that suit it. A destination lives on its caller's stack for one call of the library.
 */
#pragma once

#include <stdio.h>

#include "cli/progress.h"
#include "cli/usage/messages.h"

struct destination {
	struct bar bar;                 /* first, since the two callbacks share one context */
	struct ftd_write_options write; /* for the library; they point to this struct */
	FILE *pager;
};

/* Whether what reads standard output could be drawing on the same terminal as a bar. */
bool output_is_piped(const struct arguments *arguments);

/* Call destination_close only if this returns STATUS_GO_ON. */
enum status destination_open(struct destination *destination, const struct arguments *arguments);
/* Waits for the user to leave the pager. False if the pager failed. */
bool destination_close(struct destination *destination);
