/* trace_printk() stores its arguments packed, and prints them later: the kernel's bstr_printf(). */
#pragma once

#include "event/printf/lookup.h"

/* `args` is 4-byte aligned in the kernel, and has READ_SLACK. */
void print_binary(struct printer *printer, struct text *out, struct span format, struct value args);
