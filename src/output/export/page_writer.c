#include "output/export/page_writer.h"

#define MAX_EXTENDED_BITS 54 /* of a delta; the readers take a larger one for damage */

static void hand_on(struct page_writer *writer)
{
	struct view pages = { (const char *)writer->buffer, writer->buffered };

	if (writer->emit && pages.size && !writer->error->code)
		writer->emit(writer->context, writer->index, writer->size - pages.size, pages,
		             writer->error);
	writer->buffered = 0;
}

void page_writer_close_page(struct page_writer *writer)
{
	const struct machine *machine = writer->machine;
	uint8_t *page = writer->buffer + writer->buffered;

	if (!writer->end)
		return;
	if (writer->emit) {
		memset(page + writer->end, 0, machine->page_size - writer->end);
		if (writer->loss_flags & COMMIT_LOST_STORED)
			store_uint(page + writer->end, machine->long_size, machine->big_endian,
			           writer->lost);
		store_uint(page + 8, machine->long_size, machine->big_endian,
		           (writer->end - page_header_size(machine)) | writer->loss_flags);
		writer->buffered += machine->page_size;
	}
	writer->size += machine->page_size;
	writer->end = writer->room = writer->loss_flags = 0;
	if (writer->buffered >= PAGE_BUFFER_SIZE)
		hand_on(writer);
}

static void open_page(struct page_writer *writer, uint64_t time)
{
	page_writer_close_page(writer);
	store_uint(writer->buffer + writer->buffered, 8, writer->machine->big_endian, time);
	writer->end = page_header_size(writer->machine);
	writer->time = time;
}

void page_writer_add_loss(struct page_writer *writer, uint64_t time, uint64_t lost)
{
	open_page(writer, time);
	writer->loss_flags = COMMIT_LOST | (lost == FTD_LOST_UNCOUNTED ? 0 : COMMIT_LOST_STORED);
	writer->lost = lost;
}

void page_writer_finish(struct page_writer *writer)
{
	page_writer_close_page(writer);
	hand_on(writer);
}

static uint32_t capacity(const struct page_writer *writer)
{
	return writer->machine->page_size -
	       (writer->loss_flags & COMMIT_LOST_STORED ? writer->machine->long_size : 0);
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
	if (!fits(writer, time, size))
		open_page(writer, time);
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
