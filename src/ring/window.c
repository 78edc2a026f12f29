#include "ring/window.h"

#include <errno.h>

#include "base/bounds.h"

#define HOLE_CHECK_BLOCKS 64
#define PEEK_SIZE 32   /* a page's header and the start of its first record */
#define SEARCH_PAGES 8 /* in the window, so that looking around does not move it at every step */

void scanner_init(struct scanner *scanner, const struct ring *ring, const struct raw_file *file,
                  struct raw_io *io, size_t read_ahead)
{
	*scanner = (struct scanner){
		.ring = ring,
		.file = file,
		.io = io,
		.capacity = MAX(read_ahead, SEARCH_PAGES * (size_t)ring->machine->page_size) +
		            PEEK_SIZE,
		.usual_size = MAX(read_ahead, ring->machine->page_size) + PEEK_SIZE,
	};
}

void scanner_free(struct scanner *scanner)
{
	free(scanner->window);
	free(scanner->entries);
	scanner->window = NULL;
	scanner->entries = NULL;
	scanner->window_size = 0;
}

static bool refill(struct scanner *scanner, uint64_t offset, size_t size)
{
	uint64_t window_end = scanner->window_start + scanner->window_size;
	size_t page_size = scanner->ring->machine->page_size, kept = 0;
	size_t most = offset == scanner->position ? scanner->usual_size : scanner->capacity;

	/* After looking ahead, reading comes back to its position. */
	if (scanner->position >= scanner->window_start && scanner->position <= window_end &&
	    scanner->position < offset && offset + size - scanner->position <= most) {
		size += (size_t)(offset - scanner->position);
		offset = scanner->position;
	}
	if (!scanner->window) {
		scanner->window = calloc(1, scanner->capacity + READ_SLACK);
		if (!scanner->entries)
			scanner->entries =
				malloc(page_size / MIN_ENTRY_SIZE * sizeof(struct entry));
	}
	if (!scanner->window || !scanner->entries)
		return error_no_memory(&scanner->io->error);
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
	scanner->window_size = kept + raw_read(scanner->io, scanner->file, offset + kept,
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

	return size && page_read_header(scanner->ring->machine, bytes, size, page);
}

bool window_page(struct scanner *scanner, uint64_t offset, size_t size, struct scanned *found)
{
	size_t held = size + PEEK_SIZE;

	*found = (struct scanned){ .offset = offset, .bytes = window_view(scanner, offset, &held) };
	found->size = size = MIN(size, held);
	found->entries = scanner->entries;
	found->is_page =
		size && page_read_header(scanner->ring->machine, found->bytes, size, &found->page);
	if (found->is_page)
		page_walk(scanner->ring->machine, found->bytes, size, &found->page,
		          scanner->entries);
	return found->is_page;
}

uint32_t window_count_known(const struct scanner *scanner, const struct scanned *found)
{
	return page_count_known(scanner->ring->machine, found->bytes, &found->page, found->entries,
	                        &scanner->ring->ids);
}
