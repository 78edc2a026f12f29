/* Filling in a struct ftd_error. Each function returns false, so that a caller can return it. */
#pragma once

#include "base/util.h"
#include "ftdecode.h"

/* How a message names a member of an options struct. The program shows its own flag instead. */
#define OPTION(member) "`." #member "`"

PRINTF_LIKE(3)
bool error_set(struct ftd_error *error, enum ftd_code code, const char *format, ...);

/* The message, then a colon and what errno says. */
PRINTF_LIKE(3)
bool error_errno(struct ftd_error *error, enum ftd_code code, const char *format, ...);

bool error_no_memory(struct ftd_error *error);
bool error_copy(struct ftd_error *error, const struct ftd_error *cause);
