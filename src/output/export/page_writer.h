/* Packs records into ring buffer pages, as the traced machine would have. */
#pragma once

#include "stream/record.h"

/* Gets each page when it is full. Returns false to stop. */
typedef bool page_fn(void *context, const uint8_t *page, size_t size);

struct page_writer {
	const struct machine *machine;
	page_fn *emit;
	void *context;
	uint8_t *page;
	uint32_t end; /* of the data; 0 while no page is open */
	uint64_t time;
	bool has_loss;
	uint64_t lost;
};

/* Takes an event's record or a loss. */
bool page_writer_add(struct page_writer *writer, const struct ftd_record *record);
bool page_writer_flush(struct page_writer *writer);
/* Emits a page that has a time, and no records. */
bool page_writer_add_blank(struct page_writer *writer);
