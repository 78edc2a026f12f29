/*
 * A walk over a stopped kernel's memory, which writes down what tracefs and /proc would have shown.
 * Memory is hostile: any page may be missing, and any pointer or count may be wrong.
 *
 * A read of what is missing gives zeros and counts as a miss, so a step reads on, and compares
 * `misses` before and after to learn whether what it has is whole. A failure (memory, I/O, a limit)
 * sticks in `error`, and every read after it misses.
 *
 * The contents keep the walk and all that it hands out. One thread at a time uses it.
 */
#pragma once

#include "input/dump/dump.h"
#include "kernel/btf.h"
#include "kernel/kallsyms.h"

#define NAME_SIZE 512 /* the kernel's KSYM_NAME_LEN */
#define CACHED_BLOCKS 512

struct walk {
	struct contents *contents;
	struct memory *memory;
	pthread_mutex_t lock; /* guards what changes once the dump is open */
	struct ftd_error error;
	uint64_t misses, reads_left;
	byte_list text;     /* that is being written */
	struct arena texts; /* that have been */

	/* What the steps have learned. */
	struct map symbols;
	struct btf_set types;
	uint32_t cpu_count;                   /* the kernel's nr_cpu_ids */
	LIST(struct address_range) constants; /* read-only data */
	uint64_t pages, missing_pages;        /* of the wanted buffers */
	struct view late_sides[SIDE_COUNT];
	/* When the kernel stopped, in nanoseconds; 0 if unknown. printk uses the scheduler's clock.
	 */
	uint64_t real_now, scheduler_now;
	struct trace_clock {
		const char *name;
		uint64_t now;
	} clocks[7];

	struct cached_block {
		uint64_t number; /* its address in blocks, plus 1 */
		bool is_present;
		uint8_t bytes[MEMORY_BLOCK];
	} cache[CACHED_BLOCKS];
};

static inline bool walk_ok(const struct walk *walk)
{
	return walk->error.code == FTD_OK;
}

/* Fails the walk, unless it has failed already. */
PRINTF_LIKE(3) void walk_fail(struct walk *walk, enum ftd_code code, const char *format, ...);
/* Why something that a dump should have may be missing from this one, and what to do. */
const char *walk_why_missing(const struct walk *walk);
void walk_warn_of_lack(struct walk *walk, const char *what);

/* With no buffer, it only tells whether the bytes are there. */
bool walk_read(struct walk *walk, uint64_t address, void *buffer, size_t size);
uint64_t walk_uint(struct walk *walk, uint64_t address, uint32_t size);
uint64_t walk_long(struct walk *walk, uint64_t address);
uint64_t walk_pointer(struct walk *walk, uint64_t address); /* without its tag */
/* A string that does not fit is cut. It returns the buffer, which holds "" after a miss. */
char *walk_string(struct walk *walk, uint64_t address, char *buffer, size_t size);
/* A copy in the contents' memory. Its data is NULL after a miss. */
struct view walk_copy(struct walk *walk, uint64_t address, uint64_t size);
/* The address of a symbol that is not a function (symbols.c); 0 if there is none. */
uint64_t walk_symbol(const struct walk *walk, const char *name);

/* Text is written piece by piece, and then taken as a whole. */
void walk_put(struct walk *walk, struct view bytes);
PRINTF_LIKE(2) void walk_print(struct walk *walk, const char *format, ...);
/* With a backslash and each unprintable byte as \xNN, as in /dev/kmsg. */
void walk_put_escaped(struct walk *walk, struct view bytes);
struct view walk_take_text(struct walk *walk);

/* The start of some text that is to be kept only if all that it tells of can be read. */
struct draft {
	uint64_t misses;
	size_t start;
};

static inline struct draft draft_start(const struct walk *walk)
{
	return (struct draft){ walk->misses, walk->text.count };
}

/* False if there has been a miss since, and then the text is dropped. */
bool draft_keep(struct walk *walk, struct draft draft);
