#include "output/sink.h"

bool packer_init(struct packer *packer, const struct ftd_write_options *options,
                 struct ftd_error *error)
{
	*packer = (struct packer){ 0 };
	if (!options->compress)
		return true;
	packer->zstd = ZSTD_createCCtx();
	if (!packer->zstd)
		return error_no_memory(error);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel,
	                       options->level ? options->level : 1);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1);
	return true;
}

void packer_free(struct packer *packer)
{
	ZSTD_freeCCtx(packer->zstd);
	free(packer->frame);
}

bool packer_pack(struct packer *packer, const struct text *text, struct span *bytes,
                 struct ftd_error *error)
{
	*bytes = (struct span){ text->start, text_size(text) };
	if (!packer->zstd || !bytes->size)
		return true;
	if (!packer->frame) {
		packer->capacity = ZSTD_compressBound((size_t)(text->end - text->start));
		packer->frame = malloc(packer->capacity);
	}
	if (!packer->frame)
		return error_no_memory(error);
	size_t size = ZSTD_compress2(packer->zstd, packer->frame, packer->capacity, bytes->data,
	                             bytes->size);

	if (ZSTD_isError(size))
		return error_set(error, FTD_ERR_OUTPUT, "cannot compress: %s",
		                 ZSTD_getErrorName(size));
	*bytes = (struct span){ packer->frame, size };
	return true;
}
