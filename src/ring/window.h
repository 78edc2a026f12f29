/*
 * A scanner's window on its CPU's bytes: headers and pages at any offset, with nothing judged.
 * A scanner belongs to one thread. It borrows its ring, file, io and memo, and owns its buffers.
 */
#pragma once

#include "contents/contents.h"
#include "ring/page.h"

/* What all CPUs' pages have in common. */
struct ring {
	const struct machine *machine;
	struct time_map time_map;
	struct id_set ids;
};

/* A page, or bytes that are none. */
struct scanned {
	uint64_t offset, size;
	bool is_page;
	enum ftd_damage damage; /* of a page: what ends it, after its records */
	bool wild;              /* the page's times cannot be trusted */
	uint64_t place;         /* its time, or a neighbour's if it has no good one */
	struct page page;
	const uint8_t *bytes; /* these two are valid until the scanner is used again */
	const struct entry *entries;
};

struct scanner {
	const struct ring *ring;
	const struct raw_file *file;
	struct raw_io *io;
	struct search_memo *memo; /* may be NULL */
	uint64_t position;
	bool has_previous, reported_cut;
	/* Of the last page that was not wild: its start and its end. */
	uint64_t previous_start, previous_time;
	uint64_t unsure_end; /* from the position up to here, no stray page is a sure one */
	uint64_t walked;     /* entries that searching has yet to make up for */

	uint8_t *window; /* the bytes from window_start on */
	uint64_t window_start;
	size_t window_size, capacity;
	size_t usual_size; /* the most that is read while all is well */
	size_t read_ahead; /* grows while reading goes straight on */
	struct entry *entries;
};

/* Reads ahead by up to `read_ahead` bytes. Memory is taken on first use. */
void scanner_init(struct scanner *scanner, const struct ring *ring, const struct raw_file *file,
                  struct raw_io *io, size_t read_ahead);
void scanner_free(struct scanner *scanner);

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
