/*
 * Records that were made from lines, in scratch space, and the source that reads them. A thread
 * gathers a chunk's items in a store of its own, a part, as blocks that are each of one CPU.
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
	uint32_t breaks; /* before its part */
	uint32_t epoch;  /* how many dumps came before its own */
};

struct store_cpu {
	uint64_t key; /* its number */
	const struct store *store;
	LIST(struct store_block) blocks;
	uint64_t size, records, last_time;
	byte_list open;       /* in a part, the block that is being filled */
	uint64_t time;        /* of its last record */
	char comm[COMM_SIZE]; /* likewise */
};

/* A zeroed one needs only its file, or if it is a part, a place for its error. */
struct store {
	struct raw_file file;
	struct ftd_error *error;
	byte_list bytes; /* a part's closed blocks, until they are in the file */
	struct map cpus;
	uint32_t epoch, breaks;
	uint32_t counted_breaks; /* up to the last item; what follows that is around the trace */
	size_t largest;          /* item */
	bool starts_with_loss;
};

/* Empties it. */
void store_free(void *object);

/*
 * Returns the place for the item's bytes, with READ_SLACK; NULL if memory runs out. `comm` is a
 * record's task, and NULL for the other kinds.
 */
uint8_t *store_add(struct store *part, uint16_t number, enum item_kind kind, uint64_t time,
                   size_t size, const char *comm);
void store_close_blocks(struct store *part);

/*
 * Parts must get their places in the order of the text, once their blocks are closed. This returns
 * the file as it was, so that store_write() can add to it while others get theirs.
 */
struct raw_file store_place(struct store *store, struct store *part);
void store_write(struct raw_file file, struct store *part);

extern const struct source_kind store_source_kind; /* its origin is a struct store_cpu */
