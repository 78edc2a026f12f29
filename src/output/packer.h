/* Makes checksummed zstd frames, one for each piece of text. */
#pragma once

#include <zstd.h>

#include "base/error.h"
#include "base/text.h"

/* A zeroed one passes text through. */
struct packer {
	ZSTD_CCtx *zstd;
	char *frame;
	size_t capacity;
};

bool packer_init(struct packer *packer, const struct ftd_write_options *options,
                 struct ftd_error *error);
void packer_free(struct packer *packer);
/* `*bytes` is valid until the text changes or the packer is used again. */
bool packer_pack(struct packer *packer, const struct text *text, struct view *bytes,
                 struct ftd_error *error);
