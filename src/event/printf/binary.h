/*
 * trace_printk() stores its arguments packed, and prints them later: the kernel's bstr_printf().
 * Nothing here holds any state.
 */
#pragma once

#include "event/printf/lookup.h"

/* `args` is 4-byte aligned in the kernel, and has READ_SLACK. */
void print_binary(struct lookup *lookup, struct text *out, struct view format, struct value args);
