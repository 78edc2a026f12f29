#include "contents/cursor.h"

#define MAX_STRING 256

bool cursor_fail(struct cursor *cursor, enum ftd_code code, const char *cause)
{
	if (cursor_ok(cursor))
		error_set(cursor->error, code, "%s: at offset %ju%s: %s", cursor->file->path,
		          (uintmax_t)cursor->at, cursor->memory ? " of a section" : "", cause);
	return false;
}

bool cursor_skip(struct cursor *cursor, uint64_t size)
{
	if (!cursor_ok(cursor) || cursor->at > cursor->end || size > cursor->end - cursor->at)
		return cursor_fail(cursor, FTD_ERR_INPUT,
		                   "the headers are cut short or damaged; copy the file again");
	cursor->at += size;
	return true;
}

bool cursor_read(struct cursor *cursor, void *buffer, size_t size)
{
	uint64_t start = cursor->at;

	memset(buffer, 0, size);
	if (!cursor_skip(cursor, size))
		return false;
	if (cursor->memory) {
		memcpy(buffer, cursor->memory + start, size);
		return true;
	}
	return raw_read_once(cursor->file, start, buffer, size, cursor->error);
}

uint64_t cursor_uint(struct cursor *cursor, uint32_t size)
{
	uint8_t bytes[8];

	return cursor_read(cursor, bytes, size) ? load_uint(bytes, size, cursor->big_endian) : 0;
}

struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
	struct cursor part = *cursor;

	cursor_skip(cursor, size);
	part.end = cursor->at;
	return part;
}

struct view cursor_bytes(struct cursor *cursor, uint64_t size, size_t limit)
{
	if (size > limit)
		cursor_fail(cursor, FTD_ERR_LIMIT, "a format or section is past the size limit");
	struct cursor part = cursor_part(cursor, size);

	if (!cursor_ok(cursor))
		return view_of("");
	char *copy = arena_alloc(cursor->arena, (size_t)size + 1);

	if (!allocated(copy, cursor->error) || !cursor_read(&part, copy, (size_t)size))
		return view_of("");
	return (struct view){ copy, (size_t)size };
}

const char *cursor_string(struct cursor *cursor)
{
	struct cursor ahead = *cursor;
	char bytes[MAX_STRING];
	size_t size = (size_t)MIN(sizeof(bytes), cursor->end - cursor->at);

	cursor_read(&ahead, bytes, size);
	return cursor_bytes(cursor, strnlen(bytes, size) + 1, MAX_STRING).data;
}
