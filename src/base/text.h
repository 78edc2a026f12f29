/*
 * A buffer of fixed size that text is appended to. What does not fit is dropped and noted in
 * `overflowed`, so writers check once, at the end. Slack after the end lets short pieces be copied
 * at a fixed width, without a loop.
 *
 * Whoever calls text_init owns the buffer, until text_free.
 */
#pragma once

#include "base/digits.h"

#define TEXT_SLACK 256

/* In strict C, compilers call the library for this, even for two bytes. */
#define mempcpy __builtin_mempcpy

struct text {
	char *at, *end, *start;
	bool overflowed;
};

bool text_init(struct text *text, size_t capacity);
void text_free(struct text *text);

static inline size_t text_size(const struct text *text)
{
	return (size_t)(text->at - text->start);
}

static inline struct view text_view(const struct text *text)
{
	return (struct view){ text->start, text_size(text) };
}

static inline void text_clear(struct text *text)
{
	text->at = text->start;
	text->overflowed = false;
}

/* Keeps what was written from text->at up to `at`, which is at most TEXT_SLACK bytes. */
HOT_INLINE void text_commit(struct text *text, char *at)
{
	if (UNLIKELY(at > text->end)) {
		text->overflowed = true;
		at = text->end;
	}
	text->at = at;
}

HOT_INLINE bool text_has_room(struct text *text, size_t size)
{
	if (LIKELY(size <= (size_t)(text->end - text->at)))
		return true;
	text->overflowed = true;
	return false;
}

HOT_INLINE void text_put(struct text *text, const void *bytes, size_t size)
{
	if (text_has_room(text, size))
		text->at = mempcpy(text->at, bytes, size);
}

/* As text_put, for a source that has READ_SLACK. */
HOT_INLINE void text_put_padded(struct text *text, const char *bytes, size_t size)
{
	char *at = text->at;

	if (!text_has_room(text, size))
		return;
	memcpy(at, bytes, 32);
	for (size_t done = 32; UNLIKELY(done < size); done += 32)
		memcpy(at + done, bytes + done, 32);
	text->at = at + size;
}

/* The place of the first NUL; 16 if there is none. */
HOT_INLINE size_t find_nul(byte_vector bytes)
{
	return (size_t)__builtin_ctz(vector_bits(bytes == 0) | 1U << sizeof(bytes));
}

/* Copies a task's name to its 16 bytes, cut to fit and padded with NULs. It has READ_SLACK. */
HOT_INLINE void copy_comm(void *comm, struct view name)
{
	const byte_vector places = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
	byte_vector bytes = load_vector(name.data);

	bytes &= places < (int8_t)MIN(find_nul(bytes), MIN(name.size, sizeof(bytes) - 1));
	memcpy(comm, &bytes, sizeof(bytes));
}

/* Copies up to the first NUL, and at most `size` bytes, of a source that has READ_SLACK. */
HOT_INLINE void text_put_string(struct text *text, const uint8_t *bytes, size_t size)
{
	char *at = text->at;
	size_t done = 0;

	if (!text_has_room(text, size))
		return;
	for (size_t length = sizeof(byte_vector); length == sizeof(byte_vector) && done < size;
	     done += length) {
		byte_vector some;

		memcpy(&some, bytes + done, sizeof(some));
		memcpy(at + done, &some, sizeof(some));
		length = find_nul(some);
	}
	text->at = at + MIN(done, size);
}

HOT_INLINE void text_puts(struct text *text, const char *string)
{
	text_put(text, string, strlen(string));
}

HOT_INLINE void text_putc(struct text *text, char c)
{
	char *at = text->at;

	*at = c;
	text_commit(text, at + 1);
}

HOT_INLINE void text_fill(struct text *text, char c, size_t count)
{
	char *at = text->at;

	if (!text_has_room(text, count))
		return;
	memset(at, c, 64);
	if (UNLIKELY(count > 64))
		memset(at, c, count);
	text->at = at + count;
}

/* Moves all that lies from `from` on back to `to`, over what was there. */
static inline void text_move_back(struct text *text, char *to, const char *from)
{
	text->at = (char *)memmove(to, from, (size_t)(text->at - from)) + (text->at - from);
}

void text_decimal(struct text *text, uint64_t value);
void text_signed(struct text *text, int64_t value);
void text_hex(struct text *text, uint64_t value); /* with "0x" */
/* Two hex digits for each byte, with `separator` between them unless it is 0. */
void text_hex_bytes(struct text *text, const uint8_t *bytes, size_t count, char separator);

/* The C library's printf, for text that is not on the hot path. */
PRINTF_LIKE(2) void text_printf(struct text *text, const char *format, ...);
