/*
 * Filling in a struct ftd_error. Each function that does returns false, so that a caller can return
 * it. `error` may be NULL. docs/internals.md says how errors travel.
 */
#pragma once

#include "base/util.h"
#include "ftdecode.h"

PRINTF_LIKE(3)
bool error_set(struct ftd_error *error, enum ftd_code code, const char *format, ...);

/* The message, then a colon and what errno says. */
PRINTF_LIKE(3)
bool error_errno(struct ftd_error *error, enum ftd_code code, const char *format, ...);

bool error_no_memory(struct ftd_error *error);
bool error_copy(struct ftd_error *error, const struct ftd_error *cause);

/* Hands on the error that a struct holds. True if it holds none. */
static inline bool error_check(const struct ftd_error *held, struct ftd_error *error)
{
	return held->code == FTD_OK || error_copy(error, held);
}
