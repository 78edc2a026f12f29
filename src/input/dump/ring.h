/*
 * One CPU's ring (a struct ring_buffer_per_cpu), read as the kernel's reader would: the reader's
 * page from where it was read to, and then the pages from the head to the commit.
 */
#pragma once

#include "input/dump/object.h"

/* How many records its counters say that it holds. */
uint64_t ring_count_records(struct object ring);
/* Gives the CPU its pages, flaws and counters, which the contents keep. */
void ring_attach(struct object ring, uint32_t page_size, struct contents_cpu *cpu);
