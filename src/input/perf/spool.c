#include "input/perf/spool.h"

#include "contents/scratch.h"

#define BUFFER_SIZE (256U << 10)

static bool start(struct spool *spool, struct ftd_error *error)
{
	spool->buffer = malloc(BUFFER_SIZE);
	return spool->buffer
	               ? scratch_open(spool->contents, spool->contents->path, &spool->file, error)
	               : error_no_memory(error);
}

bool spool_add(struct spool *spool, const void *bytes, size_t size, struct ftd_error *error)
{
	if (!spool->buffer && !start(spool, error))
		return false;
	for (size_t done = 0, part; done < size; done += part) {
		if (spool->used == BUFFER_SIZE && !spool_flush(spool, error))
			return false;
		part = MIN(size - done, BUFFER_SIZE - spool->used);
		memcpy(spool->buffer + spool->used, (const char *)bytes + done, part);
		spool->used += part;
	}
	return true;
}

bool spool_flush(struct spool *spool, struct ftd_error *error)
{
	struct view bytes = { spool->buffer, spool->used };

	spool->used = 0;
	return !bytes.size || (scratch_write(&spool->file, spool->file.size, bytes, error) &&
	                       scratch_finish(&spool->file, error));
}

void spool_discard(struct spool *spool, uint64_t end)
{
	if (end >= spool->discarded + BUFFER_SIZE)
		scratch_discard(&spool->file, spool->discarded = end);
}

void spool_free(struct spool *spool)
{
	free(spool->buffer);
}
