#include "ring/scanner.h"

#include "base/bounds.h"
#include "ring/search.h"

#define MAX_LONE_STEP_BACK (1ULL << 42) /* an hour, where there is one neighbour to go by */

static bool is_near(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b) <= MAX_STEP_BACK;
}

/* An absolute stamp can bring a page that starts at a wild time back to the true one. */
static bool has_steady_time(const struct page *page)
{
	return page->step_back <= MAX_STEP_BACK &&
	       (page->last_time <= page->time || follows(page->time, page->last_time));
}

/* The times of up to two pages from `from` on. Returns how many there are. */
static unsigned later_times(struct scanner *scanner, uint64_t from, uint64_t times[2])
{
	struct page page;
	unsigned count = 0;

	for (; count < 2; count++) {
		from = find_page(scanner, from, from);
		if (!window_header(scanner, from, &page))
			break;
		times[count] = page.time;
		from += scanner->ring->machine->page_size;
	}
	return count;
}

/* A page is wild if its neighbours agree with each other, and not with it. */
static void judge_time(struct scanner *scanner, struct scanned *found)
{
	uint64_t start = found->page.time, end = found->page.last_time, later[2];
	uint64_t previous = scanner->previous_time;
	unsigned count = later_times(scanner, found->offset + found->size, later);
	bool fits_before = !scanner->has_previous || follows(previous, start);
	bool fits_after = !count || follows(end, later[0]);

	if (!has_steady_time(&found->page))
		found->wild = true;
	else if (scanner->has_previous && count)
		found->wild = !(fits_before && fits_after) && follows(previous, later[0]);
	else if (scanner->has_previous)
		found->wild = !fits_before && start > previous;
	else if (count == 2)
		found->wild = !fits_after && !follows(end, later[1]) && follows(later[0], later[1]);
	else if (count)
		found->wild = end > later[0] && end - later[0] > MAX_LONE_STEP_BACK;
	found->place = !found->wild            ? start
	               : scanner->has_previous ? previous
	               : count                 ? later[0]
	                                       : start;
}

static bool is_sound_page(struct scanner *scanner, const struct scanned *found)
{
	const struct page *page = &found->page;
	uint64_t next_at = found->offset + scanner->ring->machine->page_size;
	struct page next;

	if (page->stop != page->end || !has_steady_time(page) ||
	    (scanner->has_previous && !follows(scanner->previous_time, page->time)))
		return false;
	/* A header read a few bytes late may pass for one, but its time is then shifted. */
	return next_at == scanner->file->size ||
	       (window_header(scanner, next_at, &next) &&
	        !page_is_empty(scanner->ring->machine, &next) &&
	        (is_near(page->last_time, next.time) ||
	         next.time - page->last_time < MIN(page->last_time, MAX_GAP)));
}

/* False if the next page starts so early that this was no page. */
static bool check_neighbours(struct scanner *scanner, struct scanned *found)
{
	uint32_t page_size = scanner->ring->machine->page_size;
	uint64_t offset = found->offset, limit = offset + found->size;
	/* Among records that add up, what looks like a header is more likely their fields. */
	uint64_t likely_from = offset + (found->page.stop == found->page.end ? found->page.end : 0);
	uint64_t next = search_pages(scanner, offset, offset + 1, likely_from, limit);
	struct scanned judged;

	if (!window_page(scanner, offset, (size_t)(next - offset), &judged))
		return false;
	if (judged.page.count)
		judge_time(scanner, &judged);
	/* Looking around moved the window. */
	window_page(scanner, offset, (size_t)judged.size, found);
	found->wild = judged.wild;
	found->place = judged.wild ? judged.place : found->page.time;
	if (next < limit)
		found->damage = FTD_DAMAGE_SHORT_PAGE;
	else if (found->size < page_size)
		found->damage = FTD_DAMAGE_CUT_PAGE;
	else if (found->page.stop != found->page.end)
		found->damage = FTD_DAMAGE_BAD_LENGTH;
	return true;
}

/* Whether records follow a header, as they do where only its commit is wrong. */
static bool has_records(struct scanner *scanner, uint64_t offset)
{
	const struct machine *machine = scanner->ring->machine;
	size_t size = machine->page_size;
	struct scanned found = { .bytes = window_view(scanner, offset, &size),
		                 .entries = scanner->entries };

	found.page.end = (uint32_t)size;
	page_walk(machine, found.bytes, size, &found.page, scanner->entries);
	found.page.count = MIN(found.page.count, 2);
	return found.page.count && window_count_known(scanner, &found) == found.page.count &&
	       !all_zero(found.bytes + 8, machine->long_size);
}

/* Steps to the next page. False if there were only pages of zeros before it, or trailing zeros. */
static bool skip_garbage(struct scanner *scanner, struct scanned *found)
{
	const struct machine *machine = scanner->ring->machine;
	uint64_t start = scanner->position;
	uint64_t next = find_page(scanner, start, start + 1);
	struct page page = { 0 };

	scanner->position = next;
	if ((next == scanner->file->size || (next - start) % MIN_PAGE_SIZE == 0) &&
	    window_skip_zeros(scanner, start, next) == next)
		return false;
	*found = (struct scanned){ .offset = start,
		                   .size = next - start,
		                   .damage = FTD_DAMAGE_GARBAGE };
	if (found->size < machine->page_size)
		found->damage =
			next == scanner->file->size ? FTD_DAMAGE_CUT_PAGE : FTD_DAMAGE_SHORT_PAGE;
	else if (has_records(scanner, start))
		found->damage = FTD_DAMAGE_BAD_COMMIT;
	window_header(scanner, next, &page);
	found->place = scanner->has_previous ? scanner->previous_time : page.time;
	return true;
}

static bool scan_next(struct scanner *scanner, struct scanned *found)
{
	uint32_t page_size = scanner->ring->machine->page_size;

	while (scanner->position < scanner->file->size && !scanner->io->error.code) {
		bool has_header = window_page(scanner, scanner->position, page_size, found);

		if (all_zero(found->bytes, found->size)) {
			uint64_t end =
				window_skip_zeros(scanner, scanner->position, scanner->file->size);

			scanner->position +=
				MAX((end - scanner->position) / page_size * page_size, found->size);
			continue;
		}
		found->place = found->page.time;
		if (!has_header || !is_expected_page(scanner, found) ||
		    (!is_sound_page(scanner, found) && !check_neighbours(scanner, found))) {
			if (skip_garbage(scanner, found))
				return true;
			continue;
		}
		scanner->position += found->size;
		if (found->page.count && !found->wild) {
			scanner->has_previous = true;
			scanner->previous_start = found->page.time;
			scanner->previous_time = found->page.last_time;
		} else if (!found->page.has_loss && !found->wild && scanner->has_previous) {
			found->place = scanner->previous_time;
		}
		return true;
	}
	*found = (struct scanned){ .offset = scanner->file->size,
		                   .damage = FTD_DAMAGE_CUT_PAGE,
		                   .place = scanner->previous_time };
	return scanner->file->cut && !scanner->reported_cut;
}

bool scanner_next(struct scanner *scanner, struct scanned *scanned)
{
	if (!scan_next(scanner, scanned) || scanner->io->error.code)
		return false;
	scanner->reported_cut |= scanned->damage == FTD_DAMAGE_CUT_PAGE;
	return true;
}

void scanner_jump(struct scanner *scanner, uint64_t offset)
{
	scanner->has_previous = scanner->reported_cut = false;
	scanner->previous_time = scanner->walked = scanner->unsure_end = 0;
	/* In a file of odd size, the pages after the tear line up with its end. */
	scanner->position = offset ? find_page(scanner, scanner->file->size, offset) : 0;
}
