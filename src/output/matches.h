/*
 * Compresses lines with next to no search. The renderer's notes say which earlier body each line
 * repeats, so this turns them into zstd's sequences, and leaves only their coding to zstd.
 *
 * ZSTD_compressSequences is outside zstd's stable API, and no other file calls it.
 */
#pragma once

#include <zstd.h>

#include "text/repeats.h"

#define MATCHES_WINDOW_LOG 23 /* the context's window must be this large */

/* Whether the zstd that is loaded is one that this has been tested with. */
bool matches_suit_zstd(void);

/* One thread's tables. NULL if memory runs out; free() it. */
struct matches *matches_new(void);

/*
 * As ZSTD_compress2(), which it calls if the notes lead to too few matches. The text must be as it
 * was when they were taken.
 */
size_t matches_compress(struct matches *matches, ZSTD_CCtx *zstd, void *frame, size_t capacity,
                        const struct text *text, const struct repeats *repeats);
