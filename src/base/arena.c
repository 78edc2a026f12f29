#include "base/arena.h"

#define BLOCK_SIZE 65536
#define ALIGNMENT _Alignof(max_align_t)

struct arena_block {
	struct arena_block *older;
	max_align_t data[];
};

static char *add_block(struct arena *arena, size_t size)
{
	struct arena_block *block = calloc(1, sizeof(*block) + size);

	if (!block)
		return NULL;
	block->older = arena->blocks;
	arena->blocks = block;
	return (char *)block->data;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size > BLOCK_SIZE / 4)
		return size < SIZE_MAX / 2 ? add_block(arena, size) : NULL;
	size = (size_t)align_up(MAX(size, 1), ALIGNMENT);
	if (size > arena->left) {
		char *block = add_block(arena, BLOCK_SIZE);

		if (!block)
			return NULL;
		arena->next = block;
		arena->left = BLOCK_SIZE;
	}
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

char *arena_copy(struct arena *arena, struct view view)
{
	char *copy = arena_alloc(arena, view.size + 1);

	return copy && view.size ? memcpy(copy, view.data, view.size) : copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	char *string;
	va_list args;

	va_start(args, format);
	int size = vasprintf(&string, format, args);
	va_end(args);
	if (size < 0)
		return NULL;
	char *copy = arena_copy(arena, (struct view){ string, (size_t)size });

	free(string);
	return copy;
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->older;
		free(block);
	}
	*arena = (struct arena){ 0 };
}
