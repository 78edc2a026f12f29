/*
 * One page of the kernel's ring buffer (kernel/trace/ring_buffer.c): a time, a `commit` that
 * counts the data, then entries that each start with a 5-bit type_len and a 27-bit time delta.
 */
#pragma once

#include "contents/source.h"
#include "kernel/machine.h"

enum type_len {
	TYPE_LEN_LONG = 0,      /* the length is in the next word */
	TYPE_LEN_MAX_DATA = 28, /* up to here, the length in words */
	TYPE_LEN_PADDING = 29,
	TYPE_LEN_EXTEND = 30,
	TYPE_LEN_STAMP = 31,
};

#define DELTA_BITS 27
#define STAMP_BITS 59
#define COMMIT_LOST (1U << 31)
#define COMMIT_LOST_STORED (1U << 30)
#define MIN_ENTRY_SIZE 8
/*
 * In some garbage, every few bytes look like the start of a long page. So a search for pages walks
 * no more than this many entries for each byte that it covers.
 */
#define SEARCH_EFFORT 4

struct page {
	/* From the header. */
	uint64_t time;
	uint32_t end; /* the offset where its data ends */
	bool has_loss, has_lost_count;

	/* From the walk. */
	uint64_t lost; /* or FTD_LOST_UNCOUNTED */
	uint64_t last_time;
	uint64_t step_back; /* the furthest that one entry took the time back */
	uint32_t count;
	uint32_t others; /* entries that are no records */
	uint32_t stop;   /* the offset of the entry that could not be read; `end` if all could */
};

static inline uint32_t page_header_size(const struct machine *machine)
{
	return 8 + machine->long_size;
}

static inline bool page_is_empty(const struct machine *machine, const struct page *page)
{
	return page->end == page_header_size(machine);
}

/* False if these bytes cannot start a page. */
static inline bool page_read_header(const struct machine *machine, const uint8_t *bytes,
                                    size_t size, struct page *page)
{
	if (size < page_header_size(machine))
		return false;
	uint64_t commit = load_long(machine, bytes + 8);
	uint32_t top = (uint32_t)(commit >> 32);

	page->time = load64(bytes, machine->big_endian);
	page->end = page_header_size(machine) + ((uint32_t)commit & (COMMIT_LOST_STORED - 1));
	page->has_loss = commit & COMMIT_LOST;
	page->has_lost_count = commit & COMMIT_LOST_STORED;
	/* The kernel adds the loss flag as an int, so its sign may fill the top half. */
	return page->end <= machine->page_size && page->end % 4 == 0 &&
	       (!top || (top == UINT32_MAX && page->has_loss));
}

/*
 * Finds the whole records in the first `size` bytes of a page whose header has been read.
 * `entries` has room for page_size / MIN_ENTRY_SIZE.
 */
void page_walk(const struct machine *machine, const uint8_t *bytes, size_t size, struct page *page,
               struct entry *entries);

/* The event IDs that have a format. A record starts with its ID. */
struct id_set {
	uint8_t bits[(UINT16_MAX + 1) / 8];
};

static inline void id_set_add(struct id_set *ids, uint16_t id)
{
	ids->bits[id / 8] |= (uint8_t)(1U << id % 8);
}

uint32_t page_count_known(const struct machine *machine, const uint8_t *bytes,
                          const struct page *page, const struct entry *entries,
                          const struct id_set *ids);
