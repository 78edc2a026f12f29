/*
 * A print fmt, compiled: a flat list of steps that each copy a piece of literal text and then
 * convert one argument.
 */
#pragma once

#include "event/expr/build.h"
#include "event/printf/printf.h"

struct step {
	struct span literal;
	const struct node *value; /* NULL in the last step */
	const struct node *width, *precision;
	/*
	 * Symbols, flags and the like are slow to work out and take few values. If one integer
	 * field settles such a step's text, this is that field, and the text is remembered.
	 */
	const struct integer_place *memo_key;
	struct spec spec;
};

struct program {
	const struct step *steps;
};

/* How the quoted string at the start of a print fmt is written. */
enum quoting {
	QUOTED_RAW, /* TRACE_EVENT: as it is, with bare quotes and newlines inside */
	QUOTED_C,   /* with C's escapes */
};

/*
 * Compiles `"format", arguments...` to print between `before` and `after`.
 * Returns NULL with builder->problem set if it cannot.
 */
const struct program *program_compile(struct builder *builder, struct span print_fmt,
                                      enum quoting quoting, const char *before, const char *after);
const struct program *program_build(struct builder *builder, struct span format,
                                    const struct node_list *args);

void program_run(const struct program *program, struct evaluator *evaluator, struct text *out);
