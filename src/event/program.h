/*
 * A print fmt, compiled: a flat list of steps that each copy a piece of literal text and then
 * convert one argument. A program lies in its builder's arena and never changes, so any number of
 * evaluators can run it at once. It must outlive those that have, since they remember its texts.
 */
#pragma once

#include "event/expr/build.h"
#include "event/printf/printf.h"

/* The commonest conversions take their field straight from the record. */
enum step_shape {
	STEP_END,
	STEP_GENERAL,
	STEP_DECIMAL,
	STEP_HEX,
	STEP_STRING,
	STEP_LOCATED_STRING,
	/*
	 * Symbols, flags and the like are slow to work out and take few values. Where one integer
	 * field settles the text of a run of steps, the text is remembered.
	 */
	STEP_REMEMBERED,
};

struct step {
	struct view literal; /* with READ_SLACK */
	/* What program_plan() makes of the rest. */
	enum step_shape shape;
	uint32_t offset; /* of the field */
	uint64_t mask;   /* of its bits among the 8 bytes there, read as little-endian */
	uint64_t most;   /* a number past this may be negative, and takes the general way */
	uint32_t count;  /* of digits, at least; or of steps that are remembered together */

	struct spec spec;
	const struct node *value; /* NULL in the last step */
	const struct node *width, *precision;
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
const struct program *program_compile(struct builder *builder, struct view print_fmt,
                                      enum quoting quoting, const char *before, const char *after);
const struct program *program_build(struct builder *builder, struct view format,
                                    const struct node_list *args);

/* Chooses the shape of each step, up to the last. */
void program_plan(struct step *steps);

void program_run(const struct program *program, struct evaluator *evaluator, struct text *out);
