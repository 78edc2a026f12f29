/* Memory that is handed out piece by piece and freed all at once. A zeroed arena is empty. */
#pragma once

#include "base/bytes.h"

struct arena {
	struct arena_block *blocks;
	char *next;
	size_t left;
};

/* Zeroed. These return NULL when memory runs out. */
void *arena_alloc(struct arena *arena, size_t size);
char *arena_copy(struct arena *arena, struct view view); /* with a NUL after it */
PRINTF_LIKE(2) char *arena_printf(struct arena *arena, const char *format, ...);
void arena_free(struct arena *arena);
