#include "contents/raw.h"

#include <errno.h>
#include <fcntl.h>
#include <zlib.h>

#include "base/bounds.h"
#include "base/file.h"
#include "base/list.h"

static bool read_file_part(struct raw_io *io, const struct raw_file *file, uint8_t *buffer,
                           size_t size, uint64_t offset)
{
	AUTO_CLOSE int opened = file->fd < 0 ? open(file->absolute_path, O_RDONLY | O_CLOEXEC) : -1;

	if (file->fd < 0 && opened < 0)
		return cannot_open(file->path, &io->error);
	return read_at(MAX(file->fd, opened), file->path, buffer, size, offset, &io->error);
}

bool raw_unpack(struct raw_io *io, enum codec codec, struct view packed, void *buffer, size_t size)
{
	if (codec == CODEC_ZLIB) {
		uLongf got = size;
		int status = uncompress(buffer, &got, (const Bytef *)packed.data, packed.size);

		return status == Z_MEM_ERROR ? error_no_memory(&io->error)
		                             : status == Z_OK && got == size;
	}
	if (!io->zstd)
		io->zstd = ZSTD_createDCtx();
	if (!io->zstd)
		return error_no_memory(&io->error);
	return ZSTD_decompressDCtx(io->zstd, buffer, size, packed.data, packed.size) == size;
}

static bool hold(struct raw_io *io, const struct raw_file *file, const struct raw_chunk *chunk)
{
	if (io->held == chunk)
		return true;
	if (!io->packed) {
		io->packed = malloc(MAX_CHUNK_SIZE);
		io->unpacked = malloc(MAX_CHUNK_SIZE);
	}
	if (!io->packed || !io->unpacked)
		return error_no_memory(&io->error);
	if (!read_file_part(io, file, io->packed, chunk->packed_size, chunk->offset))
		return false;
	/* A broken chunk reads as garbage, which the page scanner reports and steps over. */
	if (!raw_unpack(io, file->codec, (struct view){ (char *)io->packed, chunk->packed_size },
	                io->unpacked, chunk->size))
		memset(io->unpacked, 0xff, chunk->size);
	io->held = chunk;
	return !io->error.code;
}

/* Stops at the end of a chunk where it can, so that no chunk is unpacked twice. */
static size_t read_chunks(struct raw_io *io, const struct raw_file *file, uint64_t start,
                          uint8_t *buffer, size_t least, size_t most)
{
	size_t above = FIRST_ABOVE(file->chunks, file->chunk_count, start, start), done = 0;

	for (const struct raw_chunk *chunk = &file->chunks[MAX(above, 1) - 1]; done < least;
	     chunk++) {
		size_t skip = (size_t)(start + done - chunk->start);
		size_t size = MIN(chunk->size - skip, most - done);

		if (!hold(io, file, chunk))
			return 0;
		memcpy(buffer + done, io->unpacked + skip, size);
		done += size;
	}
	return done;
}

size_t raw_read(struct raw_io *io, const struct raw_file *file, uint64_t start, uint8_t *buffer,
                size_t least, size_t most)
{
	if (io->error.code)
		return 0;
	if (file->read)
		return file->read(file->context, start, buffer, most, &io->error) ? most : 0;
	if (file->chunks)
		return read_chunks(io, file, start, buffer, least, most);
	return read_file_part(io, file, buffer, most, file->offset + start) ? most : 0;
}

void raw_io_free(struct raw_io *io)
{
	ZSTD_freeDCtx(io->zstd);
	free(io->packed);
	free(io->unpacked);
}

bool raw_read_once(const struct raw_file *file, uint64_t start, void *buffer, size_t size,
                   struct ftd_error *error)
{
	CLEANUP(raw_io_free) struct raw_io io = { 0 };

	if (size)
		raw_read(&io, file, start, buffer, size, size);
	return error_check(&io.error, error);
}

bool write_at(int fd, struct view bytes, uint64_t offset)
{
	for (size_t done = 0; done < bytes.size;) {
		ssize_t wrote = TEMP_FAILURE_RETRY(
			pwrite(fd, bytes.data + done, bytes.size - done, (off_t)(offset + done)));

		if (wrote < 0)
			return false;
		done += (size_t)wrote;
	}
	return true;
}
