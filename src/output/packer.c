/* For the name of one parameter; no unstable function is called. */
#define ZSTD_STATIC_LINKING_ONLY

#include "output/packer.h"

#include <zstd_errors.h>

/*
 * Level 1, suited to lines that repeat with a few digits changed. Looking at fewer places for a
 * match saves a tenth of the time, and a longer memory wins back the size that this costs.
 */
static void tune_for_traces(ZSTD_CCtx *zstd)
{
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, MATCHES_WINDOW_LOG);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, 14);
	/* Left to itself, zstd would take the longer stride as a sign to store literals raw. */
	if (!ZSTD_isError(
		    ZSTD_CCtx_setParameter(zstd, ZSTD_c_literalCompressionMode, ZSTD_ps_enable)))
		ZSTD_CCtx_setParameter(zstd, ZSTD_c_targetLength, 2);
}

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
	if (options->level != 0 && options->level != 1)
		return true;
	tune_for_traces(packer->zstd);
	if (matches_suit_zstd() && !(packer->matches = matches_new()))
		return error_no_memory(error);
	return true;
}

void packer_free(struct packer *packer)
{
	ZSTD_freeCCtx(packer->zstd);
	free(packer->matches);
	free(packer->frame);
}

bool packer_pack(struct packer *packer, const struct text *text, const struct repeats *repeats,
                 struct view *bytes, struct ftd_error *error)
{
	bool uses_notes = repeats && repeats->notes && packer->matches;

	*bytes = (struct view){ text->start, text_size(text) };
	if (!packer->zstd || !bytes->size)
		return true;
	if (!packer->frame) {
		packer->capacity = ZSTD_compressBound((size_t)(text->end - text->start));
		packer->frame = malloc(packer->capacity);
	}
	if (!packer->frame)
		return error_no_memory(error);
	size_t size = uses_notes ? matches_compress(packer->matches, packer->zstd, packer->frame,
	                                            packer->capacity, text, repeats)
	                         : ZSTD_compress2(packer->zstd, packer->frame, packer->capacity,
	                                          bytes->data, bytes->size);

	if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
		return error_no_memory(error);
	if (ZSTD_isError(size))
		return error_set(error, FTD_ERR_OUTPUT, "cannot compress: %s",
		                 ZSTD_getErrorName(size));
	*bytes = (struct view){ packer->frame, size };
	return true;
}
