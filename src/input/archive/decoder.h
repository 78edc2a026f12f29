/*
 * Decompresses gzip and zstd. libarchive could do that too, but it does not check gzip's CRC, and
 * refuses what `zstd --long` writes. The caller owns the struct, which must not move.
 */
#pragma once

#include <zlib.h>
#include <zstd.h>

#include "base/bytes.h"

#define GZIP_MAGIC "\x1f\x8b\x08"
#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"
#define PZSTD_MAGIC "\x50\x2a\x4d\x18" /* a frame to skip */

struct decoder {
	z_stream zlib;
	ZSTD_DCtx *zstd;    /* NULL for gzip */
	bool is_whole;      /* all so far is sound, and ends where a file may */
	const char *damage; /* in the library's words; NULL if there is none */
	bool out_of_memory;
};

bool decoder_recognises(struct view first_bytes);
/* False if memory runs out. A zeroed one may be closed. */
bool decoder_open(struct decoder *decoder, struct view first_bytes);
void decoder_close(struct decoder *decoder);
/* Takes what it can off `packed`, and returns how many bytes it put in `buffer`. */
size_t decoder_unpack(struct decoder *decoder, struct view *packed, char *buffer, size_t size);
