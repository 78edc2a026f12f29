/*
 * Records that were made from lines, sorted by CPU in scratch space, and the source that reads
 * them. A thread gathers a chunk's items in a store_buffer. They become one block for each CPU.
 *
 * A break is a place in the text where records of any CPU may be missing. Items carry the count of
 * breaks before them, and a source gives a silent gap where that changes.
 */
#pragma once

#include "contents/contents.h"

#define MAX_ITEM_SIZE (60U << 10)

enum item_kind {
	ITEM_RECORD,
	ITEM_LOSS,   /* its count follows */
	ITEM_DAMAGE, /* a struct flaw follows */
};

/* Then `size` bytes, and then the task's name, if it is not that of the record before. */
struct item {
	uint64_t time;
	uint16_t size, cpu;
	uint16_t breaks; /* since its block began */
	uint8_t kind;
	bool has_comm;
};

struct store_block {
	uint64_t offset; /* in the file */
	uint64_t breaks; /* before it */
	uint32_t size;
	uint32_t epoch; /* how many dumps came before its own */
};

struct store_cpu {
	const struct store *store;
	LIST(struct store_block) blocks;
	uint64_t size;
	bool starts_with_loss;
};

/* A zeroed one needs only its file. */
struct store {
	struct raw_file file;
	struct store_cpu *cpus; /* MAX_CPUS of them */
	uint32_t epoch;
	uint64_t breaks;
	uint64_t counted_breaks; /* up to the last item; what follows that is around the trace */
};

struct store_buffer {
	uint8_t *items, *sorted;
	size_t size, capacity;
	unsigned breaks, counted_breaks;
	uint32_t *cpu_sizes; /* MAX_CPUS of them */
	LIST(uint16_t) cpus; /* those that have items */
	bool out_of_memory;
};

bool store_buffer_init(struct store_buffer *buffer);
void store_buffer_free(struct store_buffer *buffer);
void store_free(void *object);

/* Whether there is no room for a few more items. */
static inline bool store_buffer_is_full(const struct store_buffer *buffer)
{
	return buffer->capacity - buffer->size < 3 * (size_t)MAX_ITEM_SIZE ||
	       buffer->breaks > INT16_MAX;
}

/* Where the next item's bytes go. */
static inline uint8_t *store_buffer_room(const struct store_buffer *buffer)
{
	return buffer->items + buffer->size + sizeof(struct item);
}

void store_buffer_add(struct store_buffer *buffer, struct item item);

/*
 * A buffer goes to the store in three steps. Only the second needs the store to itself, and buffers
 * must take it in the order of the text. It returns the offset for the third.
 */
void store_buffer_sort(struct store_buffer *buffer);
uint64_t store_place(struct store *store, struct store_buffer *buffer);
bool store_write(struct raw_file file, struct store_buffer *buffer, uint64_t offset,
                 struct ftd_error *error);

extern const struct source_kind store_source_kind; /* its origin is a struct store_cpu */
