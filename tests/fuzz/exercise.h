/* What every fuzz target does with an input, and what the findings are replayed through. */
#pragma once

#include <stdio.h>

#include "base/bytes.h"

#define REQUIRE(condition)                                                                         \
	((condition) ? (void)0                                                                     \
	             : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition),    \
	                abort()))

/*
 * Opens a bundle, reads its records and writes one output. Aborts if a promise of ftdecode.h is
 * broken. Returns whether the capture opened.
 */
bool exercise(struct view bundle);
/* Likewise for a file that is a capture by itself. Its size picks the output and its flags. */
bool exercise_file(const uint8_t *data, size_t size);

/* What libFuzzer calls with each input. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
