#include "output/export/page_writer.h"

#include "ring/page.h"

static void put_word(struct page_writer *writer, uint32_t word)
{
	store_uint(writer->page + writer->end, 4, writer->machine->big_endian, word);
	writer->end += 4;
}

static void put_header(struct page_writer *writer, uint32_t type_len, uint64_t delta)
{
	uint32_t low = (uint32_t)delta & ((1U << DELTA_BITS) - 1);

	put_word(writer,
	         writer->machine->big_endian ? type_len << DELTA_BITS | low : low << 5 | type_len);
}

static bool stores_count(const struct page_writer *writer)
{
	return writer->has_loss && writer->lost != FTD_LOST_UNCOUNTED;
}

bool page_writer_flush(struct page_writer *writer)
{
	const struct machine *machine = writer->machine;

	if (!writer->end)
		return true;
	uint32_t commit = writer->end - page_header_size(machine);

	memset(writer->page + writer->end, 0, machine->page_size - writer->end);
	if (stores_count(writer))
		store_uint(writer->page + writer->end, machine->long_size, machine->big_endian,
		           writer->lost);
	commit |= (writer->has_loss ? COMMIT_LOST : 0) |
	          (stores_count(writer) ? COMMIT_LOST_STORED : 0);
	store_uint(writer->page + 8, machine->long_size, machine->big_endian, commit);
	writer->end = 0;
	writer->has_loss = false;
	return writer->emit(writer->context, writer->page, machine->page_size);
}

static bool start_page(struct page_writer *writer, uint64_t time)
{
	if (!page_writer_flush(writer))
		return false;
	store_uint(writer->page, 8, writer->machine->big_endian, time);
	writer->end = page_header_size(writer->machine);
	writer->time = time;
	return true;
}

bool page_writer_add_blank(struct page_writer *writer)
{
	return start_page(writer, 1) && page_writer_flush(writer);
}

static bool is_long(const struct ftd_record *record)
{
	return record->size > 4 * TYPE_LEN_MAX_DATA;
}

static bool fits(const struct page_writer *writer, const struct ftd_record *record)
{
	uint64_t delta = record->time - writer->time;
	uint32_t size =
		4 + record->size + (is_long(record) ? 4 : 0) + (delta >> DELTA_BITS ? 8 : 0);

	/* A loss takes the time of its page's first record, so that record must not be later. */
	if (!writer->end || (writer->end == page_header_size(writer->machine) && delta) ||
	    delta >> 54 || record->time < writer->time)
		return false;
	return writer->end + size + (stores_count(writer) ? writer->machine->long_size : 0) <=
	       writer->machine->page_size;
}

bool page_writer_add(struct page_writer *writer, const struct ftd_record *record)
{
	if (record->kind == FTD_RECORD_LOSS && record->loss != FTD_LOSS_MARKED)
		return true;
	if ((record->kind == FTD_RECORD_LOSS || !fits(writer, record)) &&
	    !start_page(writer, record->time))
		return false;
	if (record->kind == FTD_RECORD_LOSS) {
		writer->has_loss = true;
		writer->lost = record->detail;
		return true;
	}
	uint64_t delta = record->time - writer->time;

	if (delta >> DELTA_BITS) {
		put_header(writer, TYPE_LEN_EXTEND, delta);
		put_word(writer, (uint32_t)(delta >> DELTA_BITS));
		delta = 0;
	}
	put_header(writer, is_long(record) ? TYPE_LEN_LONG : record->size / 4, delta);
	if (is_long(record))
		put_word(writer, record->size + 4);
	memcpy(writer->page + writer->end, record->data, record->size);
	writer->end += record->size;
	writer->time = record->time;
	return true;
}
