/*
 * Filling in a struct ftd_error. Each function that does returns false, so that a caller can return
 * it. `error` may be NULL. docs/internals.md says how errors travel.
 */
#pragma once

#include "base/util.h"
#include "ftdecode.h"

/* These take a format and its arguments. The second adds a colon and what errno says. */
#define error_set(error, code, ...) error_fill(error, code, false, __VA_ARGS__)
#define error_errno(error, code, ...) error_fill(error, code, true, __VA_ARGS__)

PRINTF_LIKE(4)
bool error_fill(struct ftd_error *error, enum ftd_code code, bool adds_errno, const char *format,
                ...);
bool error_no_memory(struct ftd_error *error);
bool error_copy(struct ftd_error *error, const struct ftd_error *cause);

/* Hands on what an allocator returned, and sets the error if that is NULL. */
static inline void *allocated(void *pointer, struct ftd_error *error)
{
	if (UNLIKELY(!pointer))
		error_no_memory(error);
	return pointer;
}

/* Hands on the error that a struct holds. True if it holds none. */
static inline bool error_check(const struct ftd_error *held, struct ftd_error *error)
{
	return held->code == FTD_OK || error_copy(error, held);
}
