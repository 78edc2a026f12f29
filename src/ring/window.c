/* A scanner's window on its CPU's bytes: headers and pages at any offset, with nothing judged. */
#include <errno.h>

#include "ring/scanner.h"

#define HOLE_CHECK_BLOCKS 64

static bool refill(struct scanner *scanner, uint64_t offset, size_t size)
{
	uint64_t window_end = scanner->window_start + scanner->window_size;
	size_t page_size = scanner->machine.page_size, kept = 0;
	size_t most = offset == scanner->at.position ? scanner->usual_size : scanner->capacity;

	/* After looking ahead, reading comes back to its position. */
	if (scanner->at.position >= scanner->window_start && scanner->at.position <= window_end &&
	    scanner->at.position < offset && offset + size - scanner->at.position <= most) {
		size += (size_t)(offset - scanner->at.position);
		offset = scanner->at.position;
	}
	if (!scanner->entries) {
		size_t count = page_size / MIN_ENTRY_SIZE;

		scanner->entries =
			calloc(1, count * sizeof(struct entry) + scanner->capacity + READ_SLACK);
		if (!scanner->entries)
			return error_no_memory(&scanner->source.io->error);
		scanner->window = (uint8_t *)(scanner->entries + count);
	}
	if (offset >= scanner->window_start && offset <= window_end) {
		kept = (size_t)(window_end - offset);
		memmove(scanner->window, scanner->window + scanner->window_size - kept, kept);
		scanner->read_ahead = MIN(2 * scanner->read_ahead + page_size, scanner->capacity);
	} else {
		scanner->read_ahead = page_size;
	}
	size_t wanted = MIN(MAX(size, scanner->read_ahead + PEEK_SIZE), most);

	wanted = (size_t)MIN(wanted, scanner->file->size - offset);
	scanner->window_start = offset;
	scanner->window_size = kept + raw_read(scanner->source.io, scanner->file, offset + kept,
	                                       scanner->window + kept, size - kept, wanted - kept);
	return scanner->window_size >= size;
}

const uint8_t *window_view(struct scanner *scanner, uint64_t offset, size_t *size)
{
	*size = offset < scanner->file->size ? (size_t)MIN(*size, scanner->file->size - offset) : 0;
	if (*size &&
	    (offset < scanner->window_start ||
	     offset + *size > scanner->window_start + scanner->window_size) &&
	    !refill(scanner, offset, *size))
		*size = 0;
	return *size ? scanner->window + (offset - scanner->window_start) : NULL;
}

/* Reading a hole fills the page cache with zeros, so the file system is asked where it ends. */
static uint64_t hole_size(const struct raw_file *file, uint64_t offset)
{
	if (file->fd < 0 || file->chunks || file->read)
		return 0;
	off_t data = lseek(file->fd, (off_t)(file->offset + offset), SEEK_DATA);

	if (data < 0 && errno == ENXIO)
		data = lseek(file->fd, 0, SEEK_END);
	return (uint64_t)MAX(data, 0) - MIN((uint64_t)MAX(data, 0), file->offset + offset);
}

uint64_t window_skip_zeros(struct scanner *scanner, uint64_t from, uint64_t to)
{
	for (unsigned blocks = 1; from < to; blocks++) {
		size_t size = (size_t)MIN(to - from, MIN_PAGE_SIZE);
		const uint8_t *bytes = window_view(scanner, from, &size);

		if (!size || !all_zero(bytes, size))
			break;
		from += size;
		if (blocks % HOLE_CHECK_BLOCKS == 0)
			from += MIN(hole_size(scanner->file, from), to - from) / MIN_PAGE_SIZE *
			        MIN_PAGE_SIZE;
	}
	return from;
}

bool window_header(struct scanner *scanner, uint64_t offset, struct page *page)
{
	size_t size = PEEK_SIZE;
	const uint8_t *bytes = window_view(scanner, offset, &size);

	return page_read_header(&scanner->machine, bytes, size, page);
}

bool window_page(struct scanner *scanner, uint64_t offset, size_t size, struct scanned *found)
{
	size_t held = size + PEEK_SIZE;

	*found = (struct scanned){ .offset = offset, .bytes = window_view(scanner, offset, &held) };
	found->size = size = MIN(size, held);
	if (!page_read_header(&scanner->machine, found->bytes, size, &found->page))
		return false;
	page_walk(&scanner->machine, found->bytes, size, &found->page, scanner->entries);
	return true;
}

uint32_t window_count_known(const struct scanner *scanner, const struct scanned *found)
{
	return page_count_known(&scanner->machine, found->bytes, &found->page, scanner->entries,
	                        &scanner->ring->ids);
}
