/*
 * Packs one CPU's records into ring buffer pages, as the traced machine would have. The pages
 * gather in a buffer that the writer borrows, and are handed on whenever that is full. A failure
 * sticks in the error, and nothing is handed on after it.
 */
#pragma once

#include "ring/page.h"
#include "stream/record.h"

#define PAGE_BUFFER_SIZE (256U << 10)

/* Takes the pages that lie at `offset` among those of the CPU with that index. */
typedef bool pages_fn(void *context, size_t index, uint64_t offset, struct view pages,
                      struct ftd_error *error);

struct page_writer {
	const struct machine *machine;
	pages_fn *emit; /* NULL merely to measure */
	void *context;
	size_t index;
	struct ftd_error *error;
	uint8_t *buffer; /* of PAGE_BUFFER_SIZE and one page, with READ_SLACK */

	uint64_t size;     /* of the pages that are complete */
	uint32_t buffered; /* how many of those bytes wait in the buffer */
	uint32_t end;      /* of the open page's data; 0 if none is open */
	uint32_t room;     /* how far that may go */
	uint64_t time;
	uint32_t loss_flags; /* for its commit */
	uint64_t lost;
};

void page_writer_add_loss(struct page_writer *writer, uint64_t time, uint64_t lost);
/* Ends the open page, so that the next record starts one. */
void page_writer_close_page(struct page_writer *writer);
/* Hands on all that is left. */
void page_writer_finish(struct page_writer *writer);
/* Readies a page for a record of `size` bytes, its header too, and brings the time near its own. */
bool page_writer_prepare(struct page_writer *writer, uint64_t time, uint32_t size);

HOT_INLINE void page_writer_put_word(struct page_writer *writer, uint32_t word)
{
	store_uint(writer->buffer + writer->buffered + writer->end, 4, writer->machine->big_endian,
	           word);
	writer->end += 4;
}

HOT_INLINE void page_writer_put_header(struct page_writer *writer, uint32_t type_len,
                                       uint32_t delta)
{
	page_writer_put_word(writer, writer->machine->big_endian ? type_len << DELTA_BITS | delta
	                                                         : delta << 5 | type_len);
}

/* `data` has READ_SLACK. */
HOT_INLINE void page_writer_add(struct page_writer *writer, uint64_t time, const uint8_t *data,
                                uint32_t size)
{
	uint32_t padded = (size + 3) & ~3U, is_long = padded > 4 * TYPE_LEN_MAX_DATA;
	uint32_t whole = 4 + 4 * is_long + padded;

	if (UNLIKELY(writer->end + whole > writer->room || (time - writer->time) >> DELTA_BITS) &&
	    !page_writer_prepare(writer, time, whole))
		return;
	if (writer->emit) {
		page_writer_put_header(writer, is_long ? TYPE_LEN_LONG : padded / 4,
		                       (uint32_t)(time - writer->time));
		if (is_long)
			page_writer_put_word(writer, padded + 4);
		uint8_t *at = writer->buffer + writer->buffered + writer->end;

		for (uint32_t done = 0; done < size; done += READ_SLACK)
			memcpy(at + done, data + done, READ_SLACK);
		memset(at + size, 0, 4);
	}
	writer->end += writer->emit ? padded : whole;
	writer->time = time;
}

/* Among the CPU's bytes: past every record so far, and before every later one. */
static inline uint64_t page_writer_offset(const struct page_writer *writer)
{
	return writer->size + writer->end;
}
