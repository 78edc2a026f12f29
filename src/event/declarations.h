/*
 * The "field:" lines of a format file, as they are written. What they mean is field.c's business.
 * All that comes out lies in the caller's arena.
 */
#pragma once

#include "base/arena.h"

struct declaration {
	const char *type, *name; /* an array's type ends in its brackets */
	uint32_t offset, size;
	bool is_signed, is_array;
	uint32_t length; /* of an array; 0 if the format does not give a number */
};

struct declarations {
	struct declaration *items;
	size_t count;
	const char *problem; /* why there are none; NULL if there are */
};

/* `text` has no print fmt. False if memory runs out. */
bool declarations_parse(struct declarations *declarations, struct view text, struct arena *arena);
