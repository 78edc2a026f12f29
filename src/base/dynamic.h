/*
 * Libraries that are loaded on first use. Those that read crash dumps and archives each bring a
 * dozen more, which would slow every start and rule out a static link.
 *
 * A user lists the functions once, as `#define FUNCTIONS(each) each(one) each(another)`. Then
 * FUNCTIONS(DYNAMIC_POINTER) declares the members of a struct, and FUNCTIONS(DYNAMIC_NAME) gives
 * their names. The library stays loaded until the process ends.
 */
#pragma once

#include "base/error.h"

#define DYNAMIC_POINTER(function) __typeof__ (&(function))(function);
#define DYNAMIC_NAME(function) #function,

struct dynamic_library {
	const char *soname;
	const char *package; /* Debian's, for the message */
	const char *purpose; /* as in "reading crash dumps needs ..." */
	const char *functions[32];
};

/* Sets a row of pointers, one for each function. */
bool dynamic_load(const struct dynamic_library *library, void *pointers, struct ftd_error *error);
