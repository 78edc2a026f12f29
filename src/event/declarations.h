/* The field declarations of a format file, parsed by libtraceevent. */
#pragma once

#include "base/arena.h"

struct declaration {
	const char *type, *name; /* an array's type ends in its brackets */
	uint32_t offset, size;
	bool is_signed, is_array;
	uint32_t length; /* of an array; 0 if the format does not give a number */
};

/* `text` has no print fmt. Returns what is wrong with it, or NULL. */
const char *declarations_parse(struct span text, struct arena *arena,
                               struct declaration **declarations, size_t *count);
