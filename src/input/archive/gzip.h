/*
 * gzip, through zlib. libarchive could unpack it too, but does not check its CRC, so a damaged file
 * would pass for whole. The caller owns the struct, which must not move, and feeds it packed bytes.
 */
#pragma once

#include <zlib.h>

#include "base/bytes.h"

#define GZIP_MAGIC "\x1f\x8b\x08"

struct gzip {
	z_stream zlib;
	int status; /* of the last call of inflate */
};

/* False if memory runs out. A zeroed one may be closed. */
bool gzip_open(struct gzip *gzip);
void gzip_close(struct gzip *gzip);
/* Takes what it can off `packed`, and returns how many bytes it put in `buffer`. */
size_t gzip_unpack(struct gzip *gzip, struct view *packed, char *buffer, size_t size);

/* Whether all so far is sound, and ends where a file may. */
static inline bool gzip_is_whole(const struct gzip *gzip)
{
	return gzip->status == Z_STREAM_END;
}

static inline bool gzip_has_failed(const struct gzip *gzip)
{
	return gzip->status != Z_OK && gzip->status != Z_BUF_ERROR && !gzip_is_whole(gzip);
}
