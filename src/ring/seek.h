/*
 * Finding a time without reading up to it. Pages are of one size and in order of time, so the file
 * is its own index, and a binary search needs no memory.
 */
#pragma once

#include "ring/scanner.h"

/* The first page from `offset` on that has records and a sound time. False if there is none. */
bool seek_probe(struct scanner *scanner, uint64_t offset, struct stretch *page);

/* The last such page before `limit`. */
bool seek_last(struct scanner *scanner, uint64_t limit, struct stretch *page);

/*
 * Offsets between which all records of [since, until] lie. If the pages that are looked at are out
 * of order, that is the whole file. These move the scanner.
 */
uint64_t seek_start(struct scanner *scanner, uint64_t since);
uint64_t seek_end(struct scanner *scanner, uint64_t until);
