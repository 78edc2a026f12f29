/*
 * Records that were made from lines, in scratch space, and the source that reads them. A thread
 * gathers a chunk's items in a store_buffer, as blocks that are each of one CPU.
 *
 * A break is a place in the text where records of any CPU may be missing. Items carry the count of
 * breaks before them, and a source gives a silent gap where that changes.
 */
#pragma once

#include "contents/contents.h"

enum item_kind {
	ITEM_RECORD,       /* of the same task as the one before it in its block */
	ITEM_NAMED_RECORD, /* it comes with its task's name */
	ITEM_LOSS,         /* its bytes are its count */
	ITEM_DAMAGE,       /* its bytes are a struct flaw */
};

struct store_block {
	uint64_t offset; /* in the file */
	uint32_t size;
	uint32_t breaks; /* before its buffer */
	uint32_t epoch;  /* how many dumps came before its own */
};

struct store_cpu {
	uint64_t key; /* its number */
	const struct store *store;
	LIST(struct store_block) blocks;
	uint64_t size, records, last_time;
};

/* A zeroed one needs only its file. */
struct store {
	struct raw_file file;
	struct map cpus;
	uint32_t epoch, breaks;
	uint32_t counted_breaks; /* up to the last item; what follows that is around the trace */
	size_t largest;          /* item */
	bool starts_with_loss;
};

/* A zeroed one needs only a place for its error. */
struct store_buffer {
	struct ftd_error *error;
	struct map open_blocks;        /* of each CPU */
	LIST(struct new_block) blocks; /* closed ones */
	byte_list bytes;               /* of those blocks */
	uint32_t epoch, breaks, counted_breaks;
	size_t largest;
};

/* Empties it. */
void store_free(void *object);
void store_buffer_free(struct store_buffer *buffer);

/*
 * Returns the place for the item's bytes, with READ_SLACK; NULL if memory runs out. `comm` is a
 * record's task, and NULL for the other kinds.
 */
uint8_t *store_buffer_add(struct store_buffer *buffer, uint16_t cpu, enum item_kind kind,
                          uint64_t time, size_t size, const char *comm);
/* Ends every CPU's block. */
void store_buffer_close(struct store_buffer *buffer);

/*
 * Buffers must get their places in the order of the text, once they are closed. This returns the
 * file as it was, so that store_write() can add to it while others get theirs.
 */
struct raw_file store_place(struct store *store, struct store_buffer *buffer);
void store_write(struct raw_file file, struct store_buffer *buffer);

extern const struct source_kind store_source_kind; /* its origin is a struct store_cpu */
