/*
 * Kernel functions and macros that print fmts call, and that need only the record.
 * Each file here has a table of them. Those named ftd_ stand for a macro or for the kernel's C
 * code, and only they may look up symbols, strings or types. A call borrows all that it points to.
 */
#pragma once

#include "base/text.h"
#include "event/printf/value.h"
#include "kernel/machine.h"

#define HELPER_MAX_ARGS 8
#define HELPER_STRING "char *"

struct facts;
struct lookup;
struct pattern_list;

struct helper_call {
	const struct helper *helper;
	const struct machine *machine;
	struct lookup *lookup;    /* for looking up symbols and strings */
	const struct value *args; /* of the kinds that the row's `params` asks for */
	struct text *out;         /* a helper that returns a string writes it here, with no NUL */
	uint64_t result;          /* any other sets this */
	enum ftd_unknown cause;   /* one that fails may set this */
};

/* Returns false if the capture does not settle the result. The call then prints as <?...>. */
typedef bool helper_fn(struct helper_call *call);

struct helper {
	const char *name;
	/*
	 * A letter each: 'n' a number, 'b' bytes, '-' the kernel's room to write in, or its size.
	 * Those come first, and older kernels may leave them out.
	 */
	const char *params;
	const char *returns; /* a C type; HELPER_STRING for a string */
	helper_fn *run;
	/* For a function that serves several rows. */
	const void *data;
	uint32_t number;
	const struct pattern_list *lists; /* that its pattern names */
};

/* Each ends with a row that has no name. */
extern const struct helper buffer_helpers[], number_helpers[], block_helpers[], scsi_helpers[],
	nvme_helpers[], libata_helpers[], tracer_helpers[], blktrace_helpers[], argument_helpers[],
	word_helpers[], xhci_helpers[], dwc3_helpers[], usb_helpers[], driver_helpers[];

const struct helper *helper_find(struct view name);

struct string_array {
	const char *const *items;
	size_t count;
};

/* One of the kernel's own arrays. It is empty if we do not have it. */
struct string_array helper_find_array(const struct facts *facts, struct view name);
