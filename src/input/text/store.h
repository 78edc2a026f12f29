/*
 * Records that were made from lines, in scratch space, and the source that reads them. A thread
 * gathers a chunk's items in a store_buffer. They become blocks, each of one CPU.
 *
 * A break is a place in the text where records of any CPU may be missing. Items carry the count of
 * breaks before them, and a source gives a silent gap where that changes.
 */
#pragma once

#include "base/bounds.h"
#include "contents/contents.h"

#define MAX_ITEM_SIZE (60U << 10)
#define STORE_BUFFER_SIZE (1U << 20)

enum item_kind {
	ITEM_RECORD,       /* of the same task as the one before it in its block */
	ITEM_NAMED_RECORD, /* its task's name follows it */
	ITEM_LOSS,         /* its bytes are its count */
	ITEM_DAMAGE,       /* its bytes are a struct flaw */
};

/* Then `size` bytes. */
struct __attribute__((packed)) item {
	uint64_t time;
	uint16_t size;
	uint16_t breaks; /* since its block's */
	uint8_t kind;
};

/* In a buffer, each CPU's items are a chain. */
struct __attribute__((packed)) chained_item {
	struct chained_item *next;
	char comm[COMM_SIZE];
	struct item item;
};

struct store_block {
	uint64_t offset; /* in the file */
	uint32_t size;
	uint32_t breaks; /* before its buffer */
	uint32_t epoch;  /* how many dumps came before its own */
	uint16_t cpu;
};

struct store_cpu {
	uint64_t key; /* its number */
	const struct store *store;
	LIST(struct store_block) blocks;
	uint64_t size;
};

/* A zeroed one needs only its file. */
struct store {
	struct raw_file file;
	struct map cpus;
	uint32_t epoch, breaks;
	uint32_t counted_breaks; /* up to the last item; what follows that is around the trace */
	bool starts_with_loss;
};

/* A zeroed one is empty. Its owner frees the blocks. */
struct store_buffer {
	uint32_t size;
	unsigned breaks, counted_breaks;
	struct chain {
		struct chained_item *first, *last;
	} chains[MAX_CPUS];
	uint16_t cpus[MAX_CPUS], cpu_count; /* those that have items */
	LIST(struct store_block) blocks;    /* in `packed` */
	uint8_t items[STORE_BUFFER_SIZE + 2 * READ_SLACK], packed[STORE_BUFFER_SIZE + READ_SLACK];
};

/* Empties it. */
void store_free(void *object);

/* Whether there is no room for a few more items. */
static inline bool store_buffer_is_full(const struct store_buffer *buffer)
{
	return STORE_BUFFER_SIZE - buffer->size < 3 * MAX_ITEM_SIZE || buffer->breaks > INT16_MAX;
}

/* Where the next item's bytes go. */
static inline uint8_t *store_buffer_room(struct store_buffer *buffer)
{
	return buffer->items + buffer->size + sizeof(struct chained_item);
}

/* Adds the bytes in the room. For a record, the caller fills in the task's name. */
HOT_INLINE struct chained_item *store_buffer_add(struct store_buffer *buffer, uint16_t cpu,
                                                 enum item_kind kind, uint64_t time, size_t size)
{
	struct chained_item *added = (struct chained_item *)(buffer->items + buffer->size);
	struct chain *chain = &buffer->chains[cpu];

	added->item =
		(struct item){ time, (uint16_t)size, (uint16_t)buffer->breaks, (uint8_t)kind };
	added->next = NULL;
	if (LIKELY(chain->first)) {
		chain->last->next = added;
	} else {
		chain->first = added;
		buffer->cpus[buffer->cpu_count++] = cpu;
	}
	chain->last = added;
	buffer->counted_breaks = buffer->breaks;
	buffer->size += (uint32_t)(sizeof(*added) + size);
	return added;
}

/*
 * A buffer goes to the store in three steps. Only the second needs the store to itself, and buffers
 * must take it in the order of the text. It returns the file as it was, for the third to add to.
 */
void store_buffer_pack(struct store_buffer *buffer, struct ftd_error *error);
struct raw_file store_place(struct store *store, struct store_buffer *buffer,
                            struct ftd_error *error);
void store_write(struct raw_file file, struct store_buffer *buffer, struct ftd_error *error);

extern const struct source_kind store_source_kind; /* its origin is a struct store_cpu */
