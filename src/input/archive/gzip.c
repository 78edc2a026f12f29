#include "input/archive/gzip.h"

#define GZIP_ONLY 16 /* added to the window's bits */

bool gzip_open(struct gzip *gzip)
{
	*gzip = (struct gzip){ 0 };
	return inflateInit2(&gzip->zlib, MAX_WBITS + GZIP_ONLY) == Z_OK;
}

void gzip_close(struct gzip *gzip)
{
	inflateEnd(&gzip->zlib);
}

size_t gzip_unpack(struct gzip *gzip, struct view *packed, char *buffer, size_t size)
{
	z_stream *zlib = &gzip->zlib;

	/* Files may be joined end to end. Whatever else follows one is padding. */
	if (gzip_is_whole(gzip) && packed->size && packed->data[0] == GZIP_MAGIC[0])
		gzip->status = inflateReset(zlib);
	if (gzip_is_whole(gzip) || gzip_has_failed(gzip)) {
		packed->size = 0;
		return 0;
	}
	zlib->next_in = (Bytef *)packed->data;
	zlib->avail_in = (uInt)packed->size;
	zlib->next_out = (Bytef *)buffer;
	zlib->avail_out = (uInt)size;
	gzip->status = inflate(zlib, Z_NO_FLUSH);
	*packed = (struct view){ (const char *)zlib->next_in, zlib->avail_in };
	return size - zlib->avail_out;
}
