/*
 * A range of bytes that is stored in pieces, and may have holes: a flattened dump, the segments of
 * an ELF core, or one CPU's sections of a hitrace file. Once it is sorted, any thread may read it.
 *
 * Its owner frees the list, and keeps the files for as long. Zeroed, it is empty.
 */
#pragma once

#include "base/list.h"
#include "contents/raw.h"

struct stored_piece {
	uint64_t start, end;
	const struct raw_file *file; /* NULL if it is stored in `within` */
	uint64_t stored_at;
};

struct pieces {
	LIST(struct stored_piece) list;
	const struct pieces *within;
	uint64_t end, stored_size; /* as of the last sort */
};

/* Puts the pieces in order, and trims those that overlap. False if any did. */
bool pieces_sort(struct pieces *pieces);
/* False unless all the bytes are there. Those that are not read as zeros. `buffer` may be NULL. */
bool pieces_read(const struct pieces *pieces, uint64_t start, void *buffer, uint64_t size,
                 struct ftd_error *error);
