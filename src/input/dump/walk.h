/*
 * A walk over a stopped kernel's memory, which writes down what tracefs and /proc would have shown.
 * Memory is hostile: any page may be missing, and any pointer or count may be wrong.
 *
 * A read of what is missing gives zeros and counts as a miss, so a step reads on, and compares
 * `misses` before and after to learn whether what it has is whole. A failure (memory, I/O, a limit)
 * sticks in `error`, and every read after it misses.
 *
 * One thread at a time uses a walk. What it hands out belongs to the contents.
 */
#pragma once

#include "contents/contents.h"
#include "input/dump/memory.h"
#include "kernel/btf.h"

#define MODULE_NAME_SIZE 64
#define SYMBOL_NAME_SIZE 512 /* the kernel's KSYM_NAME_LEN */

enum clock_kind {
	CLOCK_KIND_REAL,
	CLOCK_KIND_MONOTONIC,
	CLOCK_KIND_RAW,
	CLOCK_KIND_BOOT,
	CLOCK_KIND_TAI,
	CLOCK_KIND_SCHEDULER, /* sched_clock_cpu(), which printk uses too */
	CLOCK_KIND_LOCAL,     /* sched_clock(), before that evens it out among CPUs */
	CLOCK_KINDS,
};

struct walk {
	struct contents *contents;
	const struct memory *memory;
	struct ftd_error error;
	uint64_t misses;
	uint64_t reads_left;
	struct cached_block *cache;
	struct map symbols;
	struct btf_set *types;
	uint32_t cpu_count;        /* the kernel's nr_cpu_ids */
	uint64_t now[CLOCK_KINDS]; /* when the kernel stopped, in nanoseconds; 0 if unknown */
	LIST(char) text;           /* that is being written */
};

/* Starts a walk that has its contents and memory, or takes it up again after a pause. */
void walk_resume(struct walk *walk, struct btf_set *types);
/* Frees all but what it has learned: the symbols, the clocks and the number of CPUs. */
void walk_pause(struct walk *walk);

static inline bool walk_ok(const struct walk *walk)
{
	return walk->error.code == FTD_OK;
}

/* These fail the walk, unless it has failed already, and return false. */
PRINTF_LIKE(3) bool walk_fail(struct walk *walk, enum ftd_code code, const char *format, ...);
bool walk_no_memory(struct walk *walk);
/* Why something that a dump should have may be missing from this one, and what to do. */
const char *walk_why_missing(const struct walk *walk);
void walk_warn_of_lack(struct walk *walk, const char *what);
/* Likewise, if there have been misses since there were `before`. */
void walk_warn_if_missed(struct walk *walk, uint64_t before, const char *what);
bool walk_progress(struct walk *walk, double done);

/* Counts as a read of something that is missing. */
void walk_miss(struct walk *walk);
/* With no buffer, it only tells whether the bytes are there. */
bool walk_read(struct walk *walk, uint64_t address, void *buffer, size_t size);
uint64_t walk_uint(struct walk *walk, uint64_t address, uint32_t size);
uint64_t walk_long(struct walk *walk, uint64_t address);
uint64_t walk_pointer(struct walk *walk, uint64_t address); /* without its tag */
/* A string that does not fit is cut. It returns the buffer, which holds "" after a miss. */
char *walk_string(struct walk *walk, uint64_t address, char *buffer, size_t size);
/* A copy in the contents' memory. Its data is NULL after a miss. */
struct view walk_copy(struct walk *walk, uint64_t address, uint64_t size);

/* The address of a symbol that is not a function; 0 if there is none. */
uint64_t walk_symbol(const struct walk *walk, const char *name);
void walk_add_symbol(struct walk *walk, struct view name, uint64_t address, bool is_global);
/* What VMCOREINFO gives as SYMBOL(name); 0 if it does not. */
uint64_t walk_noted_symbol(const struct walk *walk, const char *name);

/* Text is written piece by piece, and then taken into the contents' memory, or dropped. */
void walk_put(struct walk *walk, struct view bytes);
PRINTF_LIKE(2) void walk_print(struct walk *walk, const char *format, ...);
void walk_put_string(struct walk *walk, uint64_t address, size_t limit);
/* With a backslash and each unprintable byte as \xNN, as in /dev/kmsg. */
void walk_put_escaped(struct walk *walk, struct view bytes);
struct view walk_take_text(struct walk *walk);

static inline void walk_drop_text(struct walk *walk, size_t from)
{
	walk->text.count = from;
}
