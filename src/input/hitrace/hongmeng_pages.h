/*
 * HongMeng's pages as a source of records. A page starts with a time, the room for its data and its
 * CPU. Each record follows its distance from that time and its size, and a size of 0 ends them. The
 * records themselves are laid out as Linux's are.
 *
 * The contents own the list of all pages, and each CPU's source takes its own from it.
 */
#pragma once

#include "contents/contents.h"
#include "input/hitrace/sections.h"

#define HONGMENG_ROOM_AT 8
#define HONGMENG_CPU_AT 16
#define HONGMENG_HEADER_SIZE 17U
#define HONGMENG_ENTRY_SIZE 6U /* without its record */

/* A page, or bytes that are none. */
struct listed_page {
	uint64_t offset, time;
	uint32_t size;
	uint8_t cpu, damage; /* what ends it */
	bool is_page, is_wild;
};

struct page_list {
	const struct raw_file *file;
	LIST(struct listed_page) pages;
	uint32_t cpu_limit;
};

struct hongmeng_page {
	uint8_t bytes[HITRACE_PAGE_SIZE + READ_SLACK];
	struct entry entries[HITRACE_PAGE_SIZE / (HONGMENG_ENTRY_SIZE + 4)];
	uint32_t count;
	uint32_t stop, end; /* they differ if a record runs past the page's data */
};

/* Finds the whole records in the first `size` bytes. */
void hongmeng_walk_page(struct hongmeng_page *page, uint32_t size);

extern const struct source_kind hongmeng_kind; /* its origin is the struct page_list */
