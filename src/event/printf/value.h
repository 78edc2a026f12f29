/*
 * What an expression evaluates to, and what printf prints. A value owns nothing: its bytes lie in a
 * record, a node or an evaluator, and are good until that evaluator starts its next record.
 */
#pragma once

#include "base/bytes.h"
#include "ftdecode.h"

#define MINOR_BITS 20 /* of a dev_t */

enum value_kind {
	VALUE_NUMBER,  /* an integer, or an address on the traced machine */
	VALUE_BYTES,   /* a pointer to `size` bytes that we hold: in a record, or a string */
	VALUE_UNKNOWN, /* the capture cannot supply it; `bytes` says what is missing */
};

struct value {
	union {
		uint64_t bits; /* extended to 64 bits as its type says */
		const uint8_t *bytes;
	};
	uint32_t size;
	uint16_t kind;  /* an enum value_kind */
	uint16_t cause; /* of an unknown one: an enum ftd_unknown */
};

static inline struct value number_value(uint64_t bits)
{
	return (struct value){ .bits = bits };
}

static inline struct value bytes_value(const void *bytes, size_t size)
{
	return (struct value){ .bytes = bytes, .size = (uint32_t)size, .kind = VALUE_BYTES };
}

static inline struct value unknown_value(struct view what, enum ftd_unknown cause)
{
	return (struct value){ .bytes = (const uint8_t *)what.data,
		               .size = (uint32_t)what.size,
		               .kind = VALUE_UNKNOWN,
		               .cause = (uint16_t)cause };
}

/* For a value that should have been a number. */
static inline struct value not_a_number(struct value value)
{
	return value.kind == VALUE_UNKNOWN ? value
	                                   : unknown_value(view_of("address"), FTD_UNKNOWN_OTHER);
}

/* The bytes up to the first NUL. */
static inline struct view value_string(struct value value)
{
	const char *string = (const char *)value.bytes;

	return (struct view){ string, strnlen(string, value.size) };
}
