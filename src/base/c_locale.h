/*
 * The library's results must not depend on its caller's locale, which decides printf's decimal
 * point, and what ranges and classes mean in a pattern. Never call the caller back in the C locale.
 */
#pragma once

#include <fnmatch.h>
#include <locale.h>

#include "base/util.h"

struct locale_change {
	locale_t plain, callers;
};

/* Puts this thread in the C locale until the end of the block. glibc allocates nothing for that. */
#define USE_C_LOCALE                                                                               \
	CLEANUP(leave_c_locale)                                                                    \
	__attribute__((unused)) struct locale_change locale_change = enter_c_locale()

static inline struct locale_change enter_c_locale(void)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);

	return (struct locale_change){ plain, uselocale(plain) };
}

static inline void leave_c_locale(const struct locale_change *change)
{
	uselocale(change->callers);
	if (change->plain)
		freelocale(change->plain);
}

/* As fnmatch() with no flags. */
static inline int match_glob(const char *pattern, const char *string)
{
	USE_C_LOCALE;

	return fnmatch(pattern, string, 0);
}
