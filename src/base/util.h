/* Small macros that every layer uses. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define FOR_EACH_ROW(row, table) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                  \
	for (__typeof__(&(table)[0]) row = (table); row < (table) + ARRAY_SIZE(table); row++)
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define UNUSED __attribute__((unused))
#define OUT_OF_LINE __attribute__((noinline)) /* keeps a rare path from burdening a hot one */
#define CACHE_LINE 128 /* at most. Threads that write near each other slow each other down */
#define HOT_INLINE static inline __attribute__((always_inline))

/* In a function like printf: prints its arguments into `size` bytes, as many as fit. */
#define PRINT_ARGUMENTS(buffer, size, format)                                                      \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		vsnprintf(buffer, size, format, args);                                             \
		va_end(args);                                                                      \
	} while (0)

/* Releases a variable when it goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointer)
#define AUTO_CLOSE CLEANUP(close_descriptor)

static inline void free_pointer(void *variable)
{
	free(*(void **)variable);
}

static inline void close_descriptor(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline bool equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *string, const char *suffix)
{
	size_t length = strlen(string), tail = strlen(suffix);

	return length >= tail && equal(string + length - tail, suffix);
}

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) & ~(alignment - 1);
}
