/*
 * Integers to digits, many at a time in one register. Each function returns the end of the digits,
 * and may scribble on up to 16 bytes after it. Nothing here holds any state.
 */
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/bytes.h"

/*
 * The compiler turns these into the vector instructions that every processor of an architecture
 * has, such as SSE2 and NEON, or else into plain ones.
 */
typedef int8_t byte_vector __attribute__((vector_size(16)));
typedef uint16_t pair_vector __attribute__((vector_size(16)));
typedef uint8_t half_vector __attribute__((vector_size(8)));

HOT_INLINE byte_vector load_vector(const void *at)
{
	byte_vector bytes;

	memcpy(&bytes, at, sizeof(bytes));
	return bytes;
}

/* The result of a comparison as 16 bits, with the first byte's lowest. */
HOT_INLINE uint32_t vector_bits(byte_vector is_true)
{
#ifdef __SSE2__
	return (uint32_t)_mm_movemask_epi8((__m128i)is_true);
#else
	const uint64_t add_bytes = 0x0101010101010101;
	uint64_t halves[2];

	is_true &= (byte_vector){ 1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128 };
	memcpy(halves, &is_true, sizeof(halves));
	return (uint32_t)(halves[0] * add_bytes >> 56 | halves[1] * add_bytes >> 56 << 8);
#endif
}

#define ASCII_ZEROS 0x3030303030303030ULL

/* The 4 decimal digits of each index, as numbers, with the first in the lowest byte. */
extern const uint32_t four_digits[10000] __attribute__((visibility("hidden")));

/* Likewise, 8 digits. */
HOT_INLINE uint64_t split_decimal(uint32_t value)
{
	return four_digits[value / 10000] | (uint64_t)four_digits[value % 10000] << 32;
}

/* Writes the last `count` (1 to 8) of 8 characters. */
HOT_INLINE char *put_last(char *at, uint64_t characters, unsigned count)
{
	characters = htole64(characters >> (64 - 8 * count));
	memcpy(at, &characters, 8);
	return at + count;
}

/* Exactly `count` (1 to 8) digits of a value below 10^8. */
HOT_INLINE char *put_decimal_fixed(char *at, uint32_t value, unsigned count)
{
	return put_last(at, split_decimal(value) | ASCII_ZEROS, count);
}

/* A value below 10^8, in at least `least` (1 to 8) digits. */
HOT_INLINE char *put_decimal_short(char *at, uint32_t value, unsigned least)
{
	uint64_t digits = split_decimal(value);
	unsigned zeros = (unsigned)__builtin_ctzll(digits | 1ULL << (64 - 8 * least)) / 8;

	return put_last(at, digits | ASCII_ZEROS, 8 - zeros);
}

/* With zeros before it, to make at least `least` (1 to 8) digits. */
HOT_INLINE char *put_decimal_padded(char *at, uint64_t value, unsigned least)
{
	const uint64_t limit = 100000000;

	if (LIKELY(value < limit))
		return put_decimal_short(at, (uint32_t)value, least);
	if (value < limit * limit) {
		at = put_decimal_short(at, (uint32_t)(value / limit), 1);
	} else {
		at = put_decimal_short(at, (uint32_t)(value / limit / limit), 1);
		at = put_decimal_fixed(at, (uint32_t)(value / limit % limit), 8);
	}
	return put_decimal_fixed(at, (uint32_t)(value % limit), 8);
}

HOT_INLINE char *put_decimal(char *at, uint64_t value)
{
	return put_decimal_padded(at, value, 1);
}

static inline unsigned decimal_length(uint64_t value)
{
	unsigned length = 1;

	for (; value >= 10; value /= 10)
		length++;
	return length;
}

HOT_INLINE unsigned hex_length(uint64_t value)
{
	return 16 - (unsigned)__builtin_clzll(value | 1) / 4;
}

/* All 16 of them. */
HOT_INLINE byte_vector hex_digits(uint64_t value)
{
	pair_vector pairs = __builtin_convertvector((half_vector)htobe64(value), pair_vector);

	pairs = BYTE_ORDER == LITTLE_ENDIAN ? pairs >> 4 | pairs << 8 : pairs << 4 | pairs;
	byte_vector nibbles = (byte_vector)pairs & 15;

	return nibbles + '0' + ((nibbles > 9) & ('a' - '0' - 10));
}

/* Exactly `count` (1 to 16) digits. */
HOT_INLINE char *put_hex_fixed(char *at, uint64_t value, unsigned count)
{
	byte_vector digits = hex_digits(value << (64 - 4 * count));

	memcpy(at, &digits, sizeof(digits));
	return at + count;
}

HOT_INLINE char *put_hex(char *at, uint64_t value)
{
	return put_hex_fixed(at, value, hex_length(value));
}
