/*
 * Kernel functions and macros that print fmts call, and that need only the record.
 * To add one, write a helper_fn and give it a row in table.c. Only those whose names start with
 * ftd_ may look up symbols, strings or types. A call borrows all that it points to.
 */
#pragma once

#include "base/text.h"
#include "event/printf/value.h"
#include "kernel/machine.h"

#define HELPER_MAX_ARGS 8

struct lookup;

struct helper_call {
	const struct machine *machine;
	struct lookup *lookup;    /* for looking up symbols and strings */
	const struct value *args; /* of the kinds that the row's `params` asks for */
	struct text *out;         /* a helper that returns a string writes it here, with no NUL */
	uint64_t result;          /* any other sets this */
};

/* Returns false if the capture does not settle the result. The call then prints as <?...>. */
typedef bool helper_fn(struct helper_call *call);

struct helper {
	const char *name;
	/* A letter each: 'n' a number, 'b' bytes, '-' ignored (the kernel's trace_seq). */
	const char *params;
	const char *returns; /* a C type; "char *" for a string */
	helper_fn *run;
};

const struct helper *helper_find(struct view name);
