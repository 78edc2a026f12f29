/* Makes checksummed zstd frames, one for each piece of text. */
#pragma once

#include "output/matches.h"

/* A zeroed one passes text through. */
struct packer {
	ZSTD_CCtx *zstd;
	struct matches *matches; /* NULL if zstd is to search for itself */
	char *frame;
	size_t capacity;
};

bool packer_init(struct packer *packer, const struct ftd_write_options *options,
                 struct ftd_error *error);
void packer_free(struct packer *packer);
/*
 * `*bytes` is valid until the text changes or the packer is used again. `repeats` has the notes of
 * this text, which save time at the default level, or is NULL.
 */
bool packer_pack(struct packer *packer, const struct text *text, const struct repeats *repeats,
                 struct view *bytes, struct ftd_error *error);
