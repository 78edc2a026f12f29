/* Taking text apart many bytes at a time. All that these read must have READ_SLACK. */
#pragma once

#include "base/lines.h"
#include "base/text.h"

HOT_INLINE bool same_bytes(const char *a, const char *b, size_t size)
{
	for (;; a += 16, b += 16, size -= 16) {
		uint32_t differ = ~vector_bits(load_vector(a) == load_vector(b));

		if (size <= 16 || (uint16_t)differ)
			return (unsigned)__builtin_ctz(differ) >= size;
	}
}

/* It may write as far past the end as it reads. */
HOT_INLINE void copy_padded(void *to, const void *from, size_t size)
{
	for (size_t at = 0; at < size; at += READ_SLACK)
		memcpy((char *)to + at, (const char *)from + at, READ_SLACK);
}

/* Takes letters, digits, underscores and the characters in `also`. */
HOT_INLINE struct view take_word(struct view *rest, const char *also)
{
	struct view word = { rest->data, 0 };

	for (unsigned run = 16; run == 16 && word.size < rest->size; word.size += run) {
		byte_vector bytes = load_vector(word.data + word.size), lower = bytes | 0x20;
		byte_vector fits = ((lower > 'a' - 1) & (lower < 'z' + 1)) | (bytes == '_');

		fits |= (bytes > '0' - 1) & (bytes < '9' + 1);
#pragma GCC unroll 2
		for (size_t i = 0; i < strlen(also); i++)
			fits |= bytes == (int8_t)also[i];
		run = (unsigned)__builtin_ctz(~vector_bits(fits));
	}
	word.size = MIN(word.size, rest->size);
	*rest = view_after(*rest, word.size);
	return word;
}

/* As take_number(), but up to seven digits need no branch on how many there are. */
HOT_INLINE bool take_decimal(struct view *rest, uint64_t *number)
{
	uint64_t digits = load64(rest->data, false) ^ ASCII_ZEROS;
	uint64_t others = (digits | (digits + 0x7676767676767676)) & 0x8080808080808080;
	unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 0;

	if (UNLIKELY(count - 1 >= rest->size || !count))
		return take_number(rest, 10, number);
	/* Neighbours are summed: digits, then pairs of them, then fours. */
	digits = ((digits << (64 - 8 * count)) * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
	digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
	*number = (digits * (10000ULL << 32 | 1)) >> 32;
	*rest = view_after(*rest, count);
	return true;
}

HOT_INLINE bool take_signed(struct view *rest, uint64_t *number)
{
	bool is_negative = take_prefix(rest, "-");

	if (!take_decimal(rest, number))
		return false;
	*number = is_negative ? -*number : *number;
	return true;
}
