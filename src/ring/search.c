/* Telling pages from other bytes, and finding the next one after a tear. */
#include "ring/scanner.h"

#define MAX_WALKED_PAGES 64       /* how far a search may run ahead of SEARCH_EFFORT */
#define MAX_LONE_GAP (1ULL << 36) /* a minute, before a page that nothing else speaks for */

bool is_expected_page(const struct scanner *scanner, const struct scanned *found)
{
	const struct page *page = &found->page;

	if (page->count && page->stop == page->end)
		return true;
	if (page_is_empty(&scanner->machine, page) &&
	    all_zero(found->bytes + page->end, found->size - page->end))
		return true;
	if (scanner->at.has_previous)
		return page->time && follows(scanner->at.previous_time, page->time);
	return page_is_empty(&scanner->machine, page)
	               ? page->has_loss || (page->time && !found->offset)
	               : window_count_known(scanner, found) > 0;
}

/* Its records add up, as far as the file goes, and most have a format. */
static bool is_sound(const struct scanner *scanner, const struct scanned *found)
{
	const struct page *page = &found->page;

	return (page->stop == page->end || found->size < page->end) &&
	       2 * window_count_known(scanner, found) > page->count;
}

/* The kernel zeroes the rest of a page that it hands out. A crash dump's may keep old data. */
static bool ends_cleanly(const struct scanner *scanner, const struct scanned *found)
{
	const struct machine *machine = &scanner->machine;
	size_t end = found->page.end + (found->page.has_lost_count ? machine->long_size : 0);

	return end <= found->size && all_zero(found->bytes + end, found->size - end);
}

/* As window_page, at a place where none is expected. False too if searching has cost too much. */
static bool read_stray(struct scanner *scanner, uint64_t offset, struct scanned *found)
{
	uint64_t page_size = scanner->machine.page_size;

	if (scanner->at.walked > MAX_WALKED_PAGES * page_size / MIN_ENTRY_SIZE ||
	    !window_page(scanner, offset, (size_t)page_size, found))
		return false;
	scanner->at.walked += found->page.count + found->page.others;
	return true;
}

enum verdict {
	NO_PAGE,
	LIKELY_PAGE,
	SURE_PAGE
};

/*
 * Anywhere else it takes more, since a record's fields can look like a page's header, and in a
 * trace that repeats itself they can do so again a page later.
 */
static enum verdict judge_stray(struct scanner *scanner, const struct scanned *found)
{
	const struct page *page = &found->page;
	uint32_t page_size = scanner->machine.page_size;
	struct scanned next;

	if (!is_sound(scanner, found))
		return NO_PAGE;
	bool is_clean = ends_cleanly(scanner, found);
	bool has_next = found->offset + page_size == scanner->file->size ||
	                (read_stray(scanner, found->offset + page_size, &next) &&
	                 is_sound(scanner, &next) && follows(page->last_time, next.page.time));

	if (is_clean && has_next)
		return SURE_PAGE;
	if (!scanner->at.has_previous)
		return has_next ? LIKELY_PAGE : NO_PAGE;
	/* The page before may be torn, so its records' times may be too late. */
	if (has_next ? follows(scanner->at.previous_start, page->time)
	             : page->count >= 4 && page->time >= scanner->at.previous_start &&
	                       page->time <= scanner->at.previous_time + MAX_LONE_GAP)
		return LIKELY_PAGE;
	return NO_PAGE;
}

static enum verdict judge_offset(struct scanner *scanner, uint64_t offset, bool expected)
{
	struct scanned found;

	if (!window_header(scanner, offset, &found.page) ||
	    (page_is_empty(&scanner->machine, &found.page) && !(expected && found.page.has_loss)))
		return NO_PAGE;
	if (!expected)
		return read_stray(scanner, offset, &found) ? judge_stray(scanner, &found) : NO_PAGE;
	if (!window_page(scanner, offset, scanner->machine.page_size, &found))
		return NO_PAGE;
	return is_expected_page(scanner, &found) ? SURE_PAGE : NO_PAGE;
}

/* Moves `*at` to the next header with data or a loss. False if there is none before `limit`. */
static bool find_header(struct scanner *scanner, uint64_t *at, uint64_t limit)
{
	const struct machine *machine = &scanner->machine;
	struct page header;

	while (*at < limit) {
		size_t size = MIN_PAGE_SIZE;
		const uint8_t *bytes = window_view(scanner, *at, &size);

		if (size < page_header_size(machine))
			break;
		size_t count = (size_t)MIN(size - page_header_size(machine) + 1, limit - *at);

		if (size == MIN_PAGE_SIZE && all_zero(bytes, size)) {
			/* A header may begin with the last of the zeros. */
			*at = window_skip_zeros(scanner, *at, MAX(limit, *at + size)) -
			      page_header_size(machine) + 1;
			continue;
		}
		for (size_t i = 0; i < count; i++) {
			if (page_read_header(machine, bytes + i, size - i, &header) &&
			    (!page_is_empty(&scanner->machine, &header) || header.has_loss)) {
				*at += i;
				return true;
			}
		}
		*at += count;
	}
	return false;
}

uint64_t search_pages(struct scanner *scanner, uint64_t base, uint64_t from, uint64_t likely_from,
                      uint64_t limit)
{
	uint32_t page_size = scanner->machine.page_size;
	uint64_t likely = limit, end = limit, at = from;
	bool adjoins = from > scanner->at.position &&
	               from <= MAX(scanner->at.unsure_end, scanner->at.position + 1);

	for (uint64_t counted = from; find_header(scanner, &at, end); counted = at++) {
		bool expected = ((at - base) & (page_size - 1)) == 0;

		scanner->at.walked -= MIN(scanner->at.walked, SEARCH_EFFORT * (at - counted));
		enum verdict verdict = judge_offset(scanner, at, expected);

		if (verdict == SURE_PAGE)
			return MIN(at, limit);
		if (verdict == LIKELY_PAGE && at >= likely_from && at < likely) {
			likely = at;
			end = at + page_size;
		}
		/* Among many tiny pages, each would search the same bytes for a sure one again. */
		if (likely < limit && adjoins && at + 1 < scanner->at.unsure_end)
			at = MIN(scanner->at.unsure_end,
			         at + page_size - ((at - base) & (page_size - 1))) -
			     1;
	}
	if (adjoins)
		scanner->at.unsure_end = MAX(scanner->at.unsure_end, MIN(at, end));
	/* The end of the file is as good as a sure page, if it lies where one is expected. */
	uint64_t size = scanner->file->size;

	return from <= size && size < end && ((size - base) & (page_size - 1)) == 0
	               ? MIN(size, limit)
	               : likely;
}

/* Fills in the outcome of a search, if the same one has been made before. */
static bool recall(struct page_origin *origin, struct search *search)
{
	bool known = false;

	pthread_mutex_lock(&origin->lock);
	for (size_t i = 0; !known && i < origin->count; i++) {
		const struct search *made = &origin->searches[i];

		known = made->base == search->base && made->from == search->from &&
		        memcmp(&made->before, &search->before,
		               offsetof(struct scan_state, reported_cut)) == 0;
		if (known)
			*search = *made;
	}
	pthread_mutex_unlock(&origin->lock);
	return known;
}

uint64_t find_page(struct scanner *scanner, uint64_t base, uint64_t from)
{
	struct page_origin *origin = scanner->source.cpu->origin;
	struct search search = { base, from, .before = scanner->at };

	if (recall(origin, &search)) {
		scanner->at.walked = search.after.walked;
		scanner->at.unsure_end = search.after.unsure_end;
		return search.found;
	}
	search.found = search_pages(scanner, base, from, from, scanner->file->size);
	search.after = scanner->at;
	pthread_mutex_lock(&origin->lock);
	if (search.found >= from + LONG_SEARCH && origin->count < origin->capacity &&
	    !scanner->source.io->error.code)
		origin->searches[origin->count++] = search;
	pthread_mutex_unlock(&origin->lock);
	return search.found;
}
