/*
 * perf's "tracing data": the formats and printk_formats, laid out as at the start of a trace.dat.
 * What is read lives in the contents.
 */
#pragma once

#include "contents/contents.h"
#include "contents/cursor.h"

/* If it is damaged the cursor fails, but each format that is whole has still been read. */
void perf_read_tracing_data(struct contents *contents, struct cursor *section);
/* Where it starts in a file, by its magic and looking from the end. 0 if it is not there. */
uint64_t perf_find_tracing_data(const struct cursor *file);
