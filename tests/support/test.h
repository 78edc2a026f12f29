/* What every C test needs: cmocka, files in a scratch folder, and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>

#include "base/bytes.h"
#include "ftdecode.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* As fail_msg, in a form that compilers know does not return. */
#define FAIL(...)                                                                                  \
	do {                                                                                       \
		fail_msg(__VA_ARGS__);                                                             \
		abort();                                                                           \
	} while (0)

/* ---- Files ---- */

struct path {
	char text[PATH_MAX];
};

PRINTF_LIKE(1) struct path path_of(const char *format, ...);
/* A path in this program's own folder, which goes when the program ends. */
struct path scratch(const char *name);
void remove_tree(const char *path);
/* Makes the folders on the way. */
void write_file(const char *path, const void *bytes, size_t size);
void write_string(const char *path, const char *text);
/* The caller frees it. A NUL follows the bytes. `size` may be NULL. */
char *read_file(const char *path, size_t *size);

/* Where make unpacks fixtures/packed, into fixtures/. */
const char *build_folder(void);
/* The expected.txt of every fixture, the unpacked ones too. */
glob_t find_fixtures(void);

/* ---- Captures ---- */

struct ftd_capture *open_capture(const char *path);
/* What ftd_write writes; the caller frees it. `summary` may be NULL. */
char *write_capture(const struct ftd_capture *capture, struct ftd_write_options options,
                    struct ftd_summary *summary);

/* Fails with the first line that differs. */
void assert_same_lines(const char *actual, const char *expected);

/* ---- Random numbers: the same on every machine ---- */

void random_seed(uint64_t seed);
uint64_t random_bits(void);
uint32_t random_below(uint64_t limit);
void random_fill(void *bytes, size_t size);

static inline bool one_in(uint32_t count)
{
	return random_below(count) == 0;
}

#define RANDOM_ITEM(array) (array)[random_below(ARRAY_SIZE(array))]
