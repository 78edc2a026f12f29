/* Runs of bytes, and integers in the traced machine's byte order. */
#pragma once

#include <endian.h>

#include "base/util.h"

/* Records and the strings of expressions can be read this far past their end, a word at a time. */
#define READ_SLACK 32

struct view {
	const char *data;
	size_t size;
};

static inline struct view view_of(const char *string)
{
	return (struct view){ string, strlen(string) };
}

static inline bool view_equal(struct view a, struct view b)
{
	return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool view_is(struct view view, const char *string)
{
	return view_equal(view, view_of(string));
}

HOT_INLINE uint16_t load16(const void *at, bool big_endian)
{
	uint16_t raw;

	memcpy(&raw, at, sizeof(raw));
	return big_endian ? be16toh(raw) : le16toh(raw);
}

HOT_INLINE uint32_t load32(const void *at, bool big_endian)
{
	uint32_t raw;

	memcpy(&raw, at, sizeof(raw));
	return big_endian ? be32toh(raw) : le32toh(raw);
}

HOT_INLINE uint64_t load64(const void *at, bool big_endian)
{
	uint64_t raw;

	memcpy(&raw, at, sizeof(raw));
	return big_endian ? be64toh(raw) : le64toh(raw);
}

static inline bool is_integer_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* `size` is 1, 2, 4 or 8. */
HOT_INLINE uint64_t load_uint(const void *at, uint32_t size, bool big_endian)
{
	if (size == 8)
		return load64(at, big_endian);
	if (size == 4)
		return load32(at, big_endian);
	return size == 2 ? load16(at, big_endian) : *(const uint8_t *)at;
}

static inline void store_uint(void *at, uint32_t size, bool big_endian, uint64_t value)
{
	uint64_t raw = big_endian ? htobe64(value << (64 - 8 * size)) : htole64(value);

	memcpy(at, &raw, size);
}

/* Cuts `bits` to `size` bytes (1 to 8), then widens it again by its sign or with zeros. */
HOT_INLINE uint64_t extend(uint64_t bits, uint32_t size, bool is_signed)
{
	uint32_t unused = 64 - 8 * size;

	return is_signed ? (uint64_t)((int64_t)(bits << unused) >> unused)
	                 : bits << unused >> unused;
}

static inline bool all_zero(const uint8_t *bytes, size_t size)
{
	return !size || (!bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0);
}
