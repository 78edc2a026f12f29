/* The side files that a capture lacks, and what each costs. The strings are constants. */
#pragma once

#include "input/capture.h"

#define MAX_MISSING 16

struct missing {
	const char *name, *cost;
};

/* Fills `list`, and returns how many there are. */
size_t list_missing(const struct ftd_capture *capture, struct missing *list);
