/*
 * Integers to digits, eight at a time in one register. Each function returns the end of the
 * digits, and may scribble on up to 8 bytes after it.
 */
#pragma once

#include "base/bytes.h"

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

HOT_INLINE char *put_decimal_short(char *at, uint32_t value)
{
	uint64_t digits = split_decimal(value);
	unsigned zeros = (unsigned)__builtin_ctzll(digits | 1ULL << 56) / 8;

	return put_last(at, digits | ASCII_ZEROS, 8 - zeros);
}

HOT_INLINE char *put_decimal(char *at, uint64_t value)
{
	const uint64_t limit = 100000000;

	if (value < limit)
		return put_decimal_short(at, (uint32_t)value);
	if (value < limit * limit) {
		at = put_decimal_short(at, (uint32_t)(value / limit));
	} else {
		at = put_decimal_short(at, (uint32_t)(value / limit / limit));
		at = put_decimal_fixed(at, (uint32_t)(value / limit % limit), 8);
	}
	return put_decimal_fixed(at, (uint32_t)(value % limit), 8);
}

static inline unsigned decimal_length(uint64_t value)
{
	unsigned length = 1;

	for (; value >= 10; value /= 10)
		length++;
	return length;
}

/* The 8 hex digits of `value` as characters, with the first in the lowest byte. */
HOT_INLINE uint64_t hex_characters(uint32_t value)
{
	uint64_t nibbles = value;

	nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffffULL;
	nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ffULL;
	nibbles = __builtin_bswap64((nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0fULL);
	uint64_t letters = ((nibbles + 0x0606060606060606ULL) >> 4) & 0x0101010101010101ULL;

	return nibbles + ASCII_ZEROS + letters * ('a' - '0' - 10);
}

HOT_INLINE unsigned hex_length(uint64_t value)
{
	return 16 - (unsigned)__builtin_clzll(value | 1) / 4;
}

/* Exactly `count` (1 to 16) digits. */
HOT_INLINE char *put_hex_fixed(char *at, uint64_t value, unsigned count)
{
	if (count > 8) {
		at = put_last(at, hex_characters((uint32_t)(value >> 32)), count - 8);
		count = 8;
	}
	return put_last(at, hex_characters((uint32_t)value), count);
}

HOT_INLINE char *put_hex(char *at, uint64_t value)
{
	return put_hex_fixed(at, value, hex_length(value));
}
