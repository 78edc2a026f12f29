#include "output/export/page_writer.h"

#define MAX_EXTENDED_BITS 54 /* of a delta; the readers take a larger one for damage */

static bool stores_count(const struct page_writer *writer)
{
	return writer->has_loss && writer->lost != FTD_LOST_UNCOUNTED;
}

static bool hand_on(struct page_writer *writer)
{
	struct view pages = { (const char *)writer->buffer, writer->buffered };

	writer->buffered = 0;
	return !writer->emit || !pages.size ||
	       writer->emit(writer->context, writer->index, writer->size - pages.size, pages,
	                    writer->error);
}

bool page_writer_close_page(struct page_writer *writer)
{
	const struct machine *machine = writer->machine;
	uint8_t *page = writer->buffer + writer->buffered;

	if (!writer->end)
		return true;
	if (writer->emit) {
		uint32_t commit = (writer->end - page_header_size(machine)) |
		                  (writer->has_loss ? COMMIT_LOST : 0) |
		                  (stores_count(writer) ? COMMIT_LOST_STORED : 0);

		memset(page + writer->end, 0, machine->page_size - writer->end);
		if (stores_count(writer))
			store_uint(page + writer->end, machine->long_size, machine->big_endian,
			           writer->lost);
		store_uint(page + 8, machine->long_size, machine->big_endian, commit);
		writer->buffered += machine->page_size;
	}
	writer->size += machine->page_size;
	writer->end = writer->room = 0;
	writer->has_loss = false;
	return writer->buffered < PAGE_BUFFER_SIZE || hand_on(writer);
}

static bool open_page(struct page_writer *writer, uint64_t time)
{
	if (!page_writer_close_page(writer))
		return false;
	store_uint(writer->buffer + writer->buffered, 8, writer->machine->big_endian, time);
	writer->end = page_header_size(writer->machine);
	writer->time = time;
	return true;
}

bool page_writer_add_loss(struct page_writer *writer, uint64_t time, uint64_t lost)
{
	if (!open_page(writer, time))
		return false;
	writer->has_loss = true;
	writer->lost = lost;
	return true;
}

bool page_writer_add_blank(struct page_writer *writer)
{
	return open_page(writer, 1);
}

bool page_writer_finish(struct page_writer *writer)
{
	return page_writer_close_page(writer) && hand_on(writer);
}

static uint32_t capacity(const struct page_writer *writer)
{
	return writer->machine->page_size - (stores_count(writer) ? writer->machine->long_size : 0);
}

static bool fits(const struct page_writer *writer, uint64_t time, uint32_t size)
{
	uint64_t delta = time - writer->time;

	/* A loss takes the time of its page's first record, so that record must not be later. */
	if (!writer->end || (writer->end == page_header_size(writer->machine) && delta) ||
	    delta >> MAX_EXTENDED_BITS || time < writer->time)
		return false;
	return writer->end + size + (delta >> DELTA_BITS ? 8 : 0) <= capacity(writer);
}

bool page_writer_prepare(struct page_writer *writer, uint64_t time, uint32_t size)
{
	if (!fits(writer, time, size) && !open_page(writer, time))
		return false;
	if (!fits(writer, time, size))
		return error_set(
			writer->error, FTD_ERR_LIMIT,
			"a record of %u bytes does not fit in a page of %u, so it cannot be exported",
			size, writer->machine->page_size);
	uint64_t delta = time - writer->time;

	if (delta >> DELTA_BITS) {
		page_writer_put_header(writer, TYPE_LEN_EXTEND,
		                       (uint32_t)delta & ((1U << DELTA_BITS) - 1));
		page_writer_put_word(writer, (uint32_t)(delta >> DELTA_BITS));
		writer->time = time;
	}
	writer->room = capacity(writer);
	return true;
}
