/*
 * How much scratch space and work one capture may ask for by being packed. The counts are the
 * contents's. docs/inputs.md lists the limits for users.
 */
#pragma once

#include "contents/contents.h"

#define MAX_UNPACKED_SIZE (64ULL << 30) /* of all that a capture unpacks, or takes from a pipe */
/* Past FREE_UNPACKED_SIZE, input may grow only this many times. */
#define MAX_UNPACKED_RATIO 1000
#define FREE_UNPACKED_SIZE (1ULL << 30)
#define MAX_MEMBERS 262144
#define MAX_NESTING 4 /* of archives and compression */

/* Whether the capture may unpack to `total` bytes. */
bool unpack_check_total(const struct contents *contents, uint64_t total, struct ftd_error *error);
/* Counts `size` more bytes, and checks the sum. */
bool unpack_claim(struct contents *contents, uint64_t size, struct ftd_error *error);
