#include "big_blocks.h"

#include <sys/mman.h>

#include "base/util.h"

#define LEAST_SIZE (256U << 10)
#define MOST_SIZE (64U << 20)

void *__real_aligned_alloc(size_t alignment, size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_malloc(size_t size);
void __real_free(void *memory);
void *__wrap_aligned_alloc(size_t alignment, size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_malloc(size_t size);
void __wrap_free(void *memory);

static struct block {
	char *memory;
	size_t size;
	bool in_use;
} blocks[32];

static size_t next_victim;

/* NULL if a block of this size is not kept. */
static char *take_block(size_t size)
{
	if (size < LEAST_SIZE || size > MOST_SIZE)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		if (!blocks[i].in_use && blocks[i].size == size) {
			blocks[i].in_use = true;
			return blocks[i].memory;
		}
	}
	struct block *victim = &blocks[next_victim++ % ARRAY_SIZE(blocks)];

	if (victim->in_use)
		return NULL;
	__real_free(victim->memory);
	*victim = (struct block){ __real_malloc(size), size, true };
	return victim->memory;
}

void *__wrap_malloc(size_t size)
{
	char *memory = take_block(size);

	return memory ? memory : __real_malloc(size);
}

/* The library aligns big blocks only to get huge pages, which would be slower here. */
void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
	char *memory = take_block(size);

	return memory ? memory : __real_aligned_alloc(alignment, size);
}

void *__wrap_calloc(size_t count, size_t size)
{
	char *memory = count <= MOST_SIZE && size <= MOST_SIZE ? take_block(count * size) : NULL;

	if (!memory)
		return __real_calloc(count, size);
	size_t page = (size_t)getpagesize(), head = -(uintptr_t)memory % page;
	size_t body = (count * size - head) / page * page;

	memset(memory, 0, head);
	madvise(memory + head, body, MADV_DONTNEED);
	memset(memory + head + body, 0, count * size - head - body);
	return memory;
}

void __wrap_free(void *memory)
{
	for (size_t i = 0; memory && i < ARRAY_SIZE(blocks); i++) {
		if (blocks[i].memory == memory) {
			if (!blocks[i].in_use)
				abort();
			blocks[i].in_use = false;
			return;
		}
	}
	__real_free(memory);
}

bool big_blocks_are_free(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		if (blocks[i].in_use)
			return false;
	}
	return true;
}
