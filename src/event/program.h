/*
 * A print fmt, compiled: a flat list of steps that each copy a piece of literal text and then
 * convert one argument. A program lies in its builder's arena and never changes, so any number of
 * evaluators can run it at once. It must outlive those that have, since they remember its texts.
 */
#pragma once

#include "event/expr/build.h"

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
	size_t count; /* of its conversions; one more step follows them */
	struct step steps[];
};

/*
 * Compiles `"format", arguments...` to print between `before` and a newline. TRACE_EVENT writes the
 * string with no escapes, so it may have bare quotes and newlines. Returns NULL with
 * builder->problem set if it cannot.
 */
const struct program *program_compile(struct builder *builder, struct view print_fmt,
                                      bool has_escapes, const char *before);
/* Likewise for a format of ours, or NULL. Each argument is in its place: "%d${REC->pid}". */
const struct program *program_compile_own(struct builder *builder, const char *format);
const struct program *program_build(struct builder *builder, struct view format,
                                    struct node_list args);
/* An empty one, with room for that many conversions. */
struct program *program_new(struct builder *builder, size_t count);

/* Chooses the shape of each step, up to the last. */
void program_plan(struct step *steps);

void program_run(const struct program *program, struct evaluator *evaluator, struct text *out);

#define MAX_LACKS 32

/* What a program is seen to lack before any record, up to the limit. The names point into it. */
struct lacks {
	struct lack {
		struct view name;
		enum ftd_unknown cause;
	} items[MAX_LACKS];
	size_t count;
};

/* `program` may be NULL. */
struct lacks program_lacks(const struct program *program);
