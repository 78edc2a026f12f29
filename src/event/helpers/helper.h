/*
 * Kernel functions and macros that print fmts call, and that need only the record.
 * Each file here has a table of them. Those named ftd_ stand for a macro or for the kernel's C
 * code, and only they may look up symbols, strings or types. A call borrows all that it points to.
 */
#pragma once

#include "event/printf/printf.h"

#define HELPER_MAX_ARGS 8

struct helper_call {
	const struct helper *helper;
	const struct machine *machine;
	struct lookup *lookup;    /* for looking up symbols and strings */
	struct value room;        /* the first of the arguments in brackets, if any is given */
	const struct value *args; /* the others, of the kinds that `params` asks for */
	struct value pointer;     /* the last of those that has a star */
	struct text *out;         /* a helper that returns a string writes it here, with no NUL */
	uint64_t result;          /* any other sets this */
	bool failed;            /* the capture does not settle the result, so it prints as <?...> */
	enum ftd_unknown cause; /* one that fails may set this */
};

typedef void helper_fn(struct helper_call *call);

struct helper {
	const char *names; /* with spaces between, if it has several */
	/*
	 * As in "[p], *cdb, len". A star marks a pointer to bytes; the rest are numbers. Brackets
	 * mark the kernel's room to write in, and its size, which older kernels may leave out.
	 */
	const char *params;
	helper_fn *run;
	const char *returns; /* a C type; NULL for a string */
	/* For a function that serves several rows. */
	uint32_t number;
	const void *data;
	const struct pattern_list *lists; /* that its pattern names */
};

/* Each ends with a row that has no names. */
extern const struct helper buffer_helpers[], number_helpers[], block_helpers[], scsi_helpers[],
	nvme_helpers[], tracer_helpers[], blktrace_helpers[], xhci_helpers[], usb_helpers[],
	driver_helpers[];

/* A helper, and how one call's arguments line up with its parameters. */
struct helper_binding {
	const struct helper *helper; /* NULL if none has that name and takes so many arguments */
	uint8_t rooms, count;        /* of the arguments in brackets, and of the others */
	uint8_t pointers;            /* a bit for each of the others that has a star */
};

struct helper_binding helper_bind(struct view name, size_t arg_count);
/* Fills in the call's helper and arguments, and runs it. If it fails, it has written nothing. */
bool helper_run(const struct helper_binding *binding, const struct value *args,
                struct helper_call *call);

/* The strings of one of the kernel's own arrays, with spaces between; NULL if we lack it. */
const char *helper_find_array(const struct facts *facts, struct view name);
