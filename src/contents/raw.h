/*
 * One CPU's raw pages as a range of bytes, wherever they lie: in a file of their own, in a part of
 * a trace.dat, in its compressed chunks, or behind a callback. They are read with pread, not
 * mapped, so memory stays flat and a file that shrinks gives an error instead of SIGBUS.
 *
 * A raw_file owns nothing, so it may be copied. What it refers to lasts as long as the contents.
 */
#pragma once

#include <zstd.h>

#include "base/bytes.h"
#include "base/error.h"

enum codec {
	CODEC_ZSTD,
	CODEC_ZLIB,
};

struct raw_chunk {
	uint64_t start;  /* of its bytes in the range */
	uint64_t offset; /* of its packed bytes in the file */
	uint32_t size, packed_size;
};

struct raw_file {
	const char *path;          /* for messages */
	int fd;                    /* -1 if there are too many to keep open */
	const char *absolute_path; /* then this is opened for each read */
	uint64_t offset;           /* of the range in the file */
	uint64_t size;
	bool cut; /* the file ends before the range should */
	bool is_scratch;
	const struct raw_chunk *chunks;
	size_t chunk_count;
	enum codec codec; /* of the chunks */
	/* If set, the bytes come from here, not from a file. Threads call it at the same time. */
	bool (*read)(void *context, uint64_t start, uint8_t *buffer, size_t size,
	             struct ftd_error *error);
	void *context;
};

/* What one thread needs for reading. A zeroed one is ready. The first failure sticks. */
struct raw_io {
	struct ftd_error error;
	ZSTD_DCtx *zstd;
	uint8_t *packed, *unpacked;
	const struct raw_chunk *held; /* the chunk in `unpacked` */
};

/*
 * Reads at least `least` and at most `most` bytes, which all lie within the range.
 * Returns how many, or 0 after a failure.
 */
size_t raw_read(struct raw_io *io, const struct raw_file *file, uint64_t start, uint8_t *buffer,
                size_t least, size_t most);
void raw_io_free(struct raw_io *io);
/* All of a part of the range, for one who reads little. */
bool raw_read_once(const struct raw_file *file, uint64_t start, void *buffer, size_t size,
                   struct ftd_error *error);
/* False unless exactly `size` bytes come out. If memory ran out, the error is in `io`. */
bool raw_unpack(struct raw_io *io, enum codec codec, struct view packed, void *buffer, size_t size);
/* Writes all of `bytes` at an offset in a file. Sets errno if it fails. */
bool write_at(int fd, struct view bytes, uint64_t offset);
