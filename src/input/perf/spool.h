/*
 * Scratch space that is only ever added to. It keeps what must be read again and cannot be found
 * again in the input: samples that came through a pipe or out of zstd.
 *
 * It starts zeroed but for `contents`, which own the file. That is made on first use.
 */
#pragma once

#include "contents/contents.h"

struct spool {
	struct contents *contents;
	struct raw_file file;
	char *buffer; /* what follows the file's end */
	size_t used;
	uint64_t discarded; /* the bytes before this are gone */
};

static inline uint64_t spool_size(const struct spool *spool)
{
	return spool->file.size + spool->used;
}

bool spool_add(struct spool *spool, const void *bytes, size_t size, struct ftd_error *error);
/* Makes all that was added readable from the file. */
bool spool_flush(struct spool *spool, struct ftd_error *error);
/* Says that the bytes before `end` will not be read again. */
void spool_discard(struct spool *spool, uint64_t end);
void spool_free(struct spool *spool);
