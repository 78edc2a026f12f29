/*
 * Libraries that are loaded on first use. Those that read crash dumps and archives each bring a
 * dozen more, which would slow every start and rule out a static link.
 *
 * A user declares a struct with one DYNAMIC_POINTER for each function, and a table with one
 * DYNAMIC_SYMBOL for each. The library stays loaded until the process ends.
 */
#pragma once

#include "base/error.h"

#define DYNAMIC_POINTER(function) __typeof__ (&(function))(function)
#define DYNAMIC_SYMBOL(type, function)                                                             \
	{                                                                                          \
#function, offsetof(type, function)                                                \
	}

struct dynamic_symbol {
	const char *name;
	size_t offset;
};

struct dynamic_library {
	const char *soname;
	const char *package; /* Debian's, for the message */
	const char *purpose; /* as in "reading crash dumps needs ..." */
	const struct dynamic_symbol *symbols;
	size_t count;
};

bool dynamic_load(const struct dynamic_library *library, void *pointers, struct ftd_error *error);
