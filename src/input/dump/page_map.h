/*
 * Where each page of physical memory lies in an ELF or kdump-compressed file. libkdumpfile knows
 * this too, but does not tell, and reads what is past a file's end as zeros. With this we know a
 * page that was cut off from one that is empty, and which bytes of a flattened file it will want.
 *
 * Its owner frees it, and keeps the file for as long.
 */
#pragma once

#include "input/dump/file.h"

#define KDUMP_MAGIC "KDUMP   "

struct segment {
	uint64_t physical;
	struct extent stored;
	uint64_t reach; /* where the memory of this segment and of all before it ends */
};

struct page_map {
	const struct dump_file *file;
	bool big_endian;
	uint64_t header_size; /* all that comes before the pages and their descriptors */
	bool is_cut;

	LIST(struct segment) segments; /* of an ELF file */
	struct extent sections;        /* its table of them, which may lie anywhere */

	/* A kdump file has a bit for each page, and a descriptor for each bit that is set. */
	uint32_t page_size;
	uint8_t *bitmap;
	uint64_t bitmap_size;
	uint64_t *ranks; /* how many bits are set before each stretch of the bitmap */
};

/* The bytes that a page is read from. */
struct page_place {
	struct extent descriptor, data;
};

/* Whether the bytes start an ELF core file. */
bool is_elf_core(struct view first_bytes);
bool page_map_read(struct page_map *map, const struct dump_file *file, struct ftd_error *error);
void page_map_free(struct page_map *map);
/* Finds the page of `size` bytes that starts at a physical address. */
enum presence page_map_find(const struct page_map *map, uint64_t physical, uint32_t size,
                            struct page_place *place, struct ftd_error *error);
/* Moves a physical address on to the next that the file should hold. False if there is none. */
bool page_map_next(const struct page_map *map, uint64_t *physical);
/* Where the memory that it holds ends; never 0. */
uint64_t page_map_end(const struct page_map *map);
