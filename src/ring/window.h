/* The scanner's window on its file: bytes, headers and pages at any offset, with nothing judged. */
#pragma once

#include "ring/scanner.h"

/* Up to `*size` bytes from `offset`: fewer at the end of the file, and none after a failure. */
const uint8_t *window_view(struct scanner *scanner, uint64_t offset, size_t *size);
/* False if no page can start there. */
bool window_header(struct scanner *scanner, uint64_t offset, struct page *page);
/* Reads and walks at most `size` bytes as a page. */
bool window_page(struct scanner *scanner, uint64_t offset, size_t size, struct stretch *found);
/* How many of the page's records have a format. */
uint32_t window_count_known(const struct scanner *scanner, const struct stretch *found);
