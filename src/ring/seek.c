#include "ring/seek.h"

/* Read on each side of a window, for clocks that step back a little. */
#define MARGIN_PAGES 2

static bool is_sound(const struct stretch *stretch)
{
	return stretch->page.count && !stretch->wild;
}

bool seek_probe(struct scanner *scanner, uint64_t offset, struct stretch *page)
{
	scanner_jump(scanner, offset);
	while (scanner_next(scanner, page)) {
		if (is_sound(page))
			return true;
	}
	return false;
}

bool seek_last(struct scanner *scanner, uint64_t limit, struct stretch *page)
{
	uint64_t from = limit;
	struct stretch next;
	bool found = false;

	/* Starting a few pages back gives the last one neighbours to be judged by. */
	for (uint64_t back = 3ULL * scanner->ring->machine->page_size; !found && from; back *= 4) {
		from = limit - MIN(back, limit);
		scanner_jump(scanner, from);
		while (scanner_next(scanner, &next) && next.offset < limit) {
			if (is_sound(&next)) {
				*page = next;
				found = true;
			}
		}
	}
	return found;
}

/*
 * Where the last page that starts before `time` lies; 0 if none does.
 * False if the pages are out of order.
 */
static bool search(struct scanner *scanner, uint64_t time, uint64_t *offset)
{
	uint64_t page_size = scanner->ring->machine->page_size;
	uint64_t low = 0, high = scanner->file->size, low_time, high_time;
	struct stretch page;

	*offset = 0;
	if (!seek_probe(scanner, 0, &page))
		return false;
	low_time = page.place;
	if (!seek_last(scanner, high, &page) || page.place < low_time)
		return false;
	for (high_time = page.place; high - low >= 2 * page_size;) {
		uint64_t middle = low + (high - low) / 2 / page_size * page_size;

		if (!seek_probe(scanner, middle, &page) || page.offset >= high) {
			high = middle;
		} else if (page.place < low_time || page.place > high_time) {
			return false;
		} else if (page.place < time) {
			low = page.offset;
			low_time = page.place;
		} else {
			high = middle;
			high_time = page.place;
		}
	}
	*offset = low;
	return true;
}

uint64_t seek_start(struct scanner *scanner, uint64_t since)
{
	uint64_t margin = (uint64_t)MARGIN_PAGES * scanner->ring->machine->page_size, offset;

	return since && search(scanner, since, &offset) && offset > margin ? offset - margin : 0;
}

uint64_t seek_end(struct scanner *scanner, uint64_t until)
{
	uint64_t margin = (MARGIN_PAGES + 2ULL) * scanner->ring->machine->page_size, offset;

	if (until == UINT64_MAX || !search(scanner, until + 1, &offset))
		return scanner->file->size;
	return MIN(offset + margin, scanner->file->size);
}
