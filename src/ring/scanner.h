/*
 * A scanner is the source of one CPU's pages, in three layers: window.c reads, search.c tells pages
 * from other bytes, and scanner.c walks the file. It belongs to one thread, and owns its buffers.
 */
#pragma once

#include "ring/ring.h"

#define PEEK_SIZE 32 /* a page's header and the start of its first record */
#define LONG_SEARCH (256U << 10)

/* A page, or bytes that are none. */
struct scanned {
	uint64_t offset, size;
	enum ftd_damage damage; /* of a page: what ends it, after its records */
	bool wild;              /* the page's times cannot be trusted */
	uint64_t place;         /* its time, or a neighbour's if it has no good one */
	struct page page;       /* zeroed for bytes that are none */
	const uint8_t *bytes;   /* valid, as the scanner's entries are, until it is used again */
};

/* All that a scanner's next step depends on. It is the source's bookmark. */
struct scan_state {
	uint64_t position;
	uint64_t previous_start,
		previous_time; /* the start and end of the last page that was not wild */
	uint64_t unsure_end;   /* from the position up to here, no stray page is a sure one */
	uint64_t walked;       /* entries that searching has yet to make up for */
	bool has_previous;
	bool reported_cut;  /* a search does not depend on these last two */
	uint32_t next_flaw; /* among the container's */
};

/*
 * What one CPU's scanners share, among threads. They note their long searches here, so that a mass
 * of garbage is searched once however often it is read.
 */
struct page_origin {
	const struct ring *ring;
	uint32_t page_size;   /* of this CPU's instance */
	pthread_mutex_t lock; /* guards the rest */
	size_t count, capacity;
	struct search {
		uint64_t base, from, found;
		struct scan_state before, after;
	} searches[];
};

struct scanner {
	struct source source;
	const struct ring *ring;
	const struct raw_file *file;
	struct machine machine;
	struct scan_state at;

	struct entry *entries; /* these are allocated on first use, with the window after them */
	uint8_t *window;       /* the bytes from window_start on */
	uint64_t window_start;
	size_t window_size, capacity;
	size_t usual_size; /* the most that is read while all is well */
	size_t read_ahead; /* grows while reading goes straight on */
};

/* Makes scanners the CPU's kind of source. */
bool scanner_attach(struct contents *contents, struct contents_cpu *cpu, const struct ring *ring,
                    uint32_t page_size, struct ftd_error *error);

/* Up to `*size` bytes from `offset`: fewer at the end of the file, and none after a failure. */
const uint8_t *window_view(struct scanner *scanner, uint64_t offset, size_t *size);
/* Steps over blocks of MIN_PAGE_SIZE zeros, and over fewer at `to`. Returns where it stopped. */
uint64_t window_skip_zeros(struct scanner *scanner, uint64_t from, uint64_t to);
/* False if no page can start there. */
bool window_header(struct scanner *scanner, uint64_t offset, struct page *page);
/* Reads and walks at most `size` bytes as a page. */
bool window_page(struct scanner *scanner, uint64_t offset, size_t size, struct scanned *found);
/* How many of the page's records have a format. */
uint32_t window_count_known(const struct scanner *scanner, const struct scanned *found);

/* Where a page is expected, one good sign is enough. */
bool is_expected_page(const struct scanner *scanner, const struct scanned *found);

/*
 * The first page with data or a loss in [from, limit), or `limit`. Pages are expected at whole
 * pages' distance from `base`. A page that is only likely counts from `likely_from` on, and gives
 * way to a sure one that it would overlap.
 */
uint64_t search_pages(struct scanner *scanner, uint64_t base, uint64_t from, uint64_t likely_from,
                      uint64_t limit);
/* Likewise, up to the end of the file. */
uint64_t find_page(struct scanner *scanner, uint64_t base, uint64_t from);
