/*
 * A field as it prints: the pieces of an event's line that show it. A piece is a run of the line's
 * conversions that draw on that field alone, with the punctuation between them, such as "R+" or
 * "254,16". Each is a small program of its own, in the arena of the line that it was cut from.
 */
#pragma once

#include "event/program.h"

/* From the worst way to show a field to the best. */
enum piece_rank {
	PIECE_PART,       /* something worked out from it; it counts only if it is all there is */
	PIECE_NAMED_PART, /* the name of some of its bits */
	PIECE_WHOLE,      /* its value */
	PIECE_LABELLED,   /* what follows its name */
	PIECE_NAMED,      /* the name of its value */
};

struct piece {
	struct program program;
	enum piece_rank rank;
	const struct spec *number; /* its conversion, if it is one number; else NULL */
	struct piece *next;
};

/*
 * Gives each of the layout's fields its list of pieces in `by_field`, the best first. With
 * `skip_calls`, what a helper prints is no piece. False if memory runs out.
 */
bool cut_pieces(const struct program *line, const struct layout *layout, bool skip_calls,
                struct arena *arena, struct piece **by_field);
