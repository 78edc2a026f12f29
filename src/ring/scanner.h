/*
 * Cuts one CPU's bytes into pages, however torn they are.
 *
 * A page is taken at once if the next one starts where it should, at a time that follows on.
 * Otherwise the scanner looks around: for a next page that starts early or late, and at the
 * neighbours' times, to tell which page is at fault.
 *
 * This is the top of three layers that share one struct scanner: window.h reads, search.h tells
 * pages from other bytes, and this walks the file.
 */
#pragma once

#include "ring/window.h"

/* Goes to the first page at or after `offset`, without a word about what lies before it. */
void scanner_jump(struct scanner *scanner, uint64_t offset);
/* False at the end, and after a failure, which is in the raw_io. */
bool scanner_next(struct scanner *scanner, struct scanned *scanned);
