/*
 * Protocol buffers' wire format, appended to a struct text. A message's length comes before its
 * bytes, so wire_open leaves one byte for it, and wire_close makes more room if that is too few.
 */
#pragma once

#include "base/text.h"

#define WIRE_VARINT 0
#define WIRE_LENGTH 2
#define MAX_WIRE_DEPTH 8

struct wire {
	struct text *out;
	size_t depth;
	char *starts[MAX_WIRE_DEPTH]; /* of the messages that are open, the outermost first */
};

HOT_INLINE char *put_varint(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	return at;
}

/* A negative number goes in sign-extended, as int32 and int64 fields want it. */
HOT_INLINE void wire_number(struct wire *wire, uint32_t field, uint64_t value)
{
	struct text *out = wire->out;

	text_commit(out, put_varint(put_varint(out->at, field << 3 | WIRE_VARINT), value));
}

/* Starts a message, or a string: what is then appended to the text that it returns. */
HOT_INLINE struct text *wire_open(struct wire *wire, uint32_t field)
{
	struct text *out = wire->out;

	text_commit(out, put_varint(out->at, field << 3 | WIRE_LENGTH) + 1);
	wire->starts[wire->depth++] = out->at;
	return out;
}

/* Ends the innermost. */
HOT_INLINE void wire_close(struct wire *wire)
{
	char *start = wire->starts[--wire->depth];
	struct text *out = wire->out;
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

/* Ends all but the outermost `depth`. */
HOT_INLINE void wire_close_to(struct wire *wire, size_t depth)
{
	while (wire->depth > depth)
		wire_close(wire);
}

HOT_INLINE void wire_string(struct wire *wire, uint32_t field, const char *string)
{
	struct text *out = wire->out;
	size_t size = strlen(string);

	text_commit(out, put_varint(put_varint(out->at, field << 3 | WIRE_LENGTH), size));
	text_put(out, string, size);
}

/* Takes back a newline that ends the open string. */
static inline void wire_chomp(struct wire *wire)
{
	wire->out->at -= wire->out->at > wire->starts[wire->depth - 1] && wire->out->at[-1] == '\n';
}
