/*
 * The library's results must not depend on its caller's locale, which decides printf's decimal
 * point, and what ranges and classes mean in a pattern. Never call the caller back in the C locale.
 */
#pragma once

#include <fnmatch.h>
#include <locale.h>

#include "base/util.h"

/* Puts this thread in the C locale until the end of the block. That locale needs no allocation. */
#define USE_C_LOCALE                                                                               \
	CLEANUP(leave_c_locale)                                                                    \
	UNUSED locale_t callers_locale = uselocale(newlocale(LC_ALL_MASK, "C", NULL))

static inline void leave_c_locale(const locale_t *callers)
{
	freelocale(uselocale(*callers));
}

/* As fnmatch() with no flags. */
static inline int match_glob(const char *pattern, const char *string)
{
	USE_C_LOCALE;

	return fnmatch(pattern, string, 0);
}
