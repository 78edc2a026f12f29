#include "input/archive/decoder.h"

#include <zstd_errors.h>

#include "base/lines.h"

#define GZIP_ONLY 16 /* added to the window's bits */

static bool is_zstd(struct view first_bytes)
{
	return take_prefix(&first_bytes, ZSTD_MAGIC) || take_prefix(&first_bytes, PZSTD_MAGIC);
}

bool decoder_recognises(struct view first_bytes)
{
	return is_zstd(first_bytes) || take_prefix(&first_bytes, GZIP_MAGIC);
}

bool decoder_open(struct decoder *decoder, struct view first_bytes)
{
	*decoder = (struct decoder){ 0 };
	if (!is_zstd(first_bytes))
		return inflateInit2(&decoder->zlib, MAX_WBITS + GZIP_ONLY) == Z_OK;
	decoder->zstd = ZSTD_createDCtx();
	if (decoder->zstd)
		ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax,
		                       ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
	return decoder->zstd;
}

void decoder_close(struct decoder *decoder)
{
	inflateEnd(&decoder->zlib);
	ZSTD_freeDCtx(decoder->zstd);
}

static size_t unpack_gzip(struct decoder *decoder, struct view *packed, char *buffer, size_t size)
{
	z_stream *zlib = &decoder->zlib;

	if (decoder->is_whole)
		inflateReset(zlib);
	zlib->next_in = (Bytef *)packed->data;
	zlib->avail_in = (uInt)packed->size;
	zlib->next_out = (Bytef *)buffer;
	zlib->avail_out = (uInt)size;
	int status = inflate(zlib, Z_NO_FLUSH);

	decoder->is_whole = status == Z_STREAM_END;
	decoder->out_of_memory = status == Z_MEM_ERROR;
	if (status != Z_OK && status != Z_BUF_ERROR && !decoder->is_whole)
		decoder->damage = zlib->msg ? zlib->msg : zError(status);
	*packed = view_after(*packed, packed->size - zlib->avail_in);
	return size - zlib->avail_out;
}

static size_t unpack_zstd(struct decoder *decoder, struct view *packed, void *buffer, size_t size)
{
	ZSTD_inBuffer in = { packed->data, packed->size, 0 };
	ZSTD_outBuffer out = { buffer, size, 0 };
	size_t status = ZSTD_decompressStream(decoder->zstd, &out, &in);

	decoder->is_whole = !status;
	decoder->out_of_memory = ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation;
	if (ZSTD_isError(status))
		decoder->damage = ZSTD_getErrorName(status);
	*packed = view_after(*packed, in.pos);
	return out.pos;
}

static bool may_start_frame(const struct decoder *decoder, char byte)
{
	/* A frame to skip has any low half in its first byte. */
	return decoder->zstd ? byte == ZSTD_MAGIC[0] || (byte & 0xf0) == PZSTD_MAGIC[0]
	                     : byte == GZIP_MAGIC[0];
}

size_t decoder_unpack(struct decoder *decoder, struct view *packed, char *buffer, size_t size)
{
	/* Files may be joined end to end. Whatever else follows one is padding. */
	if (decoder->damage ||
	    (decoder->is_whole && !(packed->size && may_start_frame(decoder, packed->data[0])))) {
		packed->size = 0;
		return 0;
	}
	return decoder->zstd ? unpack_zstd(decoder, packed, buffer, size)
	                     : unpack_gzip(decoder, packed, buffer, size);
}
