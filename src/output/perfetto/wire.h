/*
 * Protocol buffers' wire format, appended to a struct text. A message's length comes before its
 * bytes, so wire_open leaves one byte for it, and wire_close makes more room if that is too few.
 */
#pragma once

#include "base/text.h"

#define WIRE_VARINT 0
#define WIRE_LENGTH 2

HOT_INLINE char *put_varint(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	return at;
}

/* A negative number goes in sign-extended, as int32 and int64 fields want it. */
HOT_INLINE void wire_number(struct text *out, uint32_t field, uint64_t value)
{
	text_commit(out, put_varint(put_varint(out->at, field << 3 | WIRE_VARINT), value));
}

/* Starts a message or a string, and returns where its bytes begin. */
HOT_INLINE char *wire_open(struct text *out, uint32_t field)
{
	text_commit(out, put_varint(out->at, field << 3 | WIRE_LENGTH) + 1);
	return out->at;
}

HOT_INLINE void wire_close(struct text *out, char *start)
{
	size_t size = (size_t)(out->at - start);

	if (UNLIKELY(size >= 0x80)) {
		size_t more = (size_t)(63 - __builtin_clzll(size)) / 7;

		if (!text_has_room(out, more))
			return;
		memmove(start + more, start, size);
		out->at += more;
	}
	put_varint(start - 1, size);
}

static inline void wire_string(struct text *out, uint32_t field, const char *string)
{
	char *start = wire_open(out, field);

	text_puts(out, string);
	wire_close(out, start);
}
