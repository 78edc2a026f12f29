/*
 * The events that the kernel prints with C code of its own, and not by their print fmt. For each,
 * we write the print fmt that says what that code does, and compile it like any other. Such a print
 * fmt is a constant, or lies in the caller's arena.
 */
#pragma once

#include "event/program.h"

/* Print fmts, quoted as in C. Each is NULL if the event has no such code. */
struct own_format {
	const char *line;
	const char *bare; /* see struct style */
	bool repeats;
};

/* False if memory runs out. */
bool find_own_format(const struct ftd_event *event, struct arena *arena, struct own_format *own);

/* The print fmt of a field whose value is text that the kernel's code makes; else NULL. */
const char *own_field_format(const struct ftd_field *field);

/* NULL if `print_fmt` is NULL, or does not compile for the builder's event. */
static inline const struct program *compile_own_format(struct builder *builder,
                                                       const char *print_fmt)
{
	return print_fmt ? program_compile(builder, view_of(print_fmt), QUOTED_C, "", "") : NULL;
}

/* A print fmt in the making: each conversion is added together with its argument. */
struct fmt_draft {
	const struct ftd_event *event;
	const struct layout *layout;
	struct text format, args;
};

/*
 * The `{ value, "name" }, ...` with which an event's print fmt spells a field's flags.
 * Its data is NULL if there is no such event or list.
 */
struct view flag_names(const struct ftd_event *event, const char *field);

/* A cheap look, before room is made for a draft. */
bool may_be_probe(const struct layout *layout);

/* Each returns false if the event is not of its kind. */
bool draft_syscall(struct fmt_draft *draft);
bool draft_probe(struct fmt_draft *draft);
bool draft_synthetic(struct fmt_draft *draft);
