/*
 * A checked cursor over a file, or over a section that was unpacked from it. The first failure
 * sticks and names the file and offset; after it every read gives zeros. So a parser reads on, and
 * checks once before it trusts what it got.
 *
 * A cursor owns nothing, and copies of it share its error. What it hands out lives in its arena.
 */
#pragma once

#include "base/arena.h"
#include "contents/raw.h"

struct cursor {
	const struct raw_file *file;
	const char *memory; /* read from here, if set, and not from the file */
	uint64_t at, end;
	bool big_endian;
	struct arena *arena;
	struct ftd_error *error; /* its code is FTD_OK until something fails */
};

static inline bool cursor_ok(const struct cursor *cursor)
{
	return cursor->error->code == FTD_OK;
}

bool cursor_fail(struct cursor *cursor, enum ftd_code code, const char *cause);
bool cursor_skip(struct cursor *cursor, uint64_t size);
bool cursor_read(struct cursor *cursor, void *buffer, size_t size);
uint64_t cursor_uint(struct cursor *cursor, uint32_t size);
/* These copy into the arena and add a NUL. They give "" after a failure. */
struct view cursor_bytes(struct cursor *cursor, uint64_t size, size_t limit);
const char *cursor_string(struct cursor *cursor);
/* A cursor over the next `size` bytes, which this one steps over. */
struct cursor cursor_part(struct cursor *cursor, uint64_t size);
