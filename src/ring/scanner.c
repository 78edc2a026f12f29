#include "ring/scanner.h"

#include "base/bounds.h"

#define PEEK_SIZE 32   /* a page's header and the start of its first record */
#define SEARCH_PAGES 4 /* in the window, so that looking around does not move it at every step */
#define MAX_WALKED_PAGES 64 /* how far a search may run ahead of SEARCH_EFFORT */

/* Clocks step back a little, and CPUs idle for long. Beyond these, a time is not believed. */
#define MAX_STEP_BACK 1000000000ULL     /* a second */
#define MAX_LONE_STEP_BACK (1ULL << 42) /* an hour, where there is one neighbour to go by */
#define MAX_LONE_GAP (1ULL << 36)       /* a minute, before a page that nothing else speaks for */
#define MAX_GAP (1ULL << 55)            /* a year */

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
				malloc(page_size / MIN_ENTRY_SIZE * sizeof(struct page_entry));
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

/* Up to `*size` bytes from `offset`: fewer at the end of the file, and none after a failure. */
static const uint8_t *view(struct scanner *scanner, uint64_t offset, size_t *size)
{
	*size = offset < scanner->file->size ? (size_t)MIN(*size, scanner->file->size - offset) : 0;
	if (*size &&
	    (offset < scanner->window_start ||
	     offset + *size > scanner->window_start + scanner->window_size) &&
	    !refill(scanner, offset, *size))
		*size = 0;
	return *size ? scanner->window + (offset - scanner->window_start) : NULL;
}

static bool follows(uint64_t before, uint64_t after)
{
	return after >= before ? after - before < MAX_GAP : before - after <= MAX_STEP_BACK;
}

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

static bool is_empty(const struct scanner *scanner, const struct page *page)
{
	return page->end == page_header_size(scanner->ring->machine);
}

static bool peek_header(struct scanner *scanner, uint64_t offset, struct page *page)
{
	size_t size = PEEK_SIZE;
	const uint8_t *bytes = view(scanner, offset, &size);

	return size && page_read_header(scanner->ring->machine, bytes, size, page);
}

/* Reads and walks at most `size` bytes as a page. */
static bool read_page(struct scanner *scanner, uint64_t offset, size_t size, struct stretch *found)
{
	size_t held = size + PEEK_SIZE;

	*found = (struct stretch){ .offset = offset, .bytes = view(scanner, offset, &held) };
	found->size = size = MIN(size, held);
	found->entries = scanner->entries;
	found->is_page =
		size && page_read_header(scanner->ring->machine, found->bytes, size, &found->page);
	if (found->is_page)
		page_walk(scanner->ring->machine, found->bytes, size, &found->page,
		          scanner->entries);
	return found->is_page;
}

static uint32_t count_known(const struct scanner *scanner, const struct stretch *found)
{
	return page_count_known(scanner->ring->machine, found->bytes, &found->page, found->entries,
	                        &scanner->ring->ids);
}

/* Where a page is expected, one good sign is enough. */
static bool is_expected_page(const struct scanner *scanner, const struct stretch *found)
{
	const struct page *page = &found->page;

	if (page->count && page->stop == page->end)
		return true;
	if (is_empty(scanner, page) && all_zero(found->bytes + page->end, found->size - page->end))
		return true;
	if (scanner->has_previous)
		return page->time && follows(scanner->previous_time, page->time);
	return is_empty(scanner, page) ? page->has_loss || (page->time && !found->offset)
	                               : count_known(scanner, found) > 0;
}

/* Its records add up, as far as the file goes, and most have a format. */
static bool is_sound(const struct scanner *scanner, const struct stretch *found)
{
	const struct page *page = &found->page;

	return (page->stop == page->end || found->size < page->end) &&
	       2 * count_known(scanner, found) > page->count;
}

/* The kernel zeroes the rest of a page that it hands out. A crash dump's pages may keep old data.
 */
static bool ends_cleanly(const struct scanner *scanner, const struct stretch *found)
{
	const struct machine *machine = scanner->ring->machine;
	size_t end = found->page.end + (found->page.has_lost_count ? machine->long_size : 0);

	return end <= found->size && all_zero(found->bytes + end, found->size - end);
}

/* As read_page, at a place where none is expected. False too if searching has cost too much. */
static bool read_stray(struct scanner *scanner, uint64_t offset, struct stretch *found)
{
	uint64_t page_size = scanner->ring->machine->page_size;

	if (scanner->walked > MAX_WALKED_PAGES * page_size / MIN_ENTRY_SIZE ||
	    !read_page(scanner, offset, (size_t)page_size, found))
		return false;
	scanner->walked += found->page.count + found->page.others;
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
static enum verdict judge_stray(struct scanner *scanner, const struct stretch *found)
{
	const struct page *page = &found->page;
	uint32_t page_size = scanner->ring->machine->page_size;
	struct stretch next;

	if (!is_sound(scanner, found))
		return NO_PAGE;
	bool is_clean = ends_cleanly(scanner, found);
	bool has_next = found->offset + page_size == scanner->file->size ||
	                (read_stray(scanner, found->offset + page_size, &next) &&
	                 is_sound(scanner, &next) && follows(page->last_time, next.page.time));

	if (is_clean && has_next)
		return SURE_PAGE;
	if (!scanner->has_previous)
		return has_next ? LIKELY_PAGE : NO_PAGE;
	/* The page before may be torn, so its records' times may be too late. */
	if (has_next ? follows(scanner->previous_start, page->time)
	             : page->count >= 4 && page->time >= scanner->previous_start &&
	                       page->time <= scanner->previous_time + MAX_LONE_GAP)
		return LIKELY_PAGE;
	return NO_PAGE;
}

static enum verdict judge_offset(struct scanner *scanner, uint64_t offset, bool expected)
{
	struct stretch found;

	if (!peek_header(scanner, offset, &found.page) ||
	    (is_empty(scanner, &found.page) && !(expected && found.page.has_loss)))
		return NO_PAGE;
	if (!expected)
		return read_stray(scanner, offset, &found) ? judge_stray(scanner, &found) : NO_PAGE;
	return read_page(scanner, offset, scanner->ring->machine->page_size, &found) &&
	                       is_expected_page(scanner, &found)
	               ? SURE_PAGE
	               : NO_PAGE;
}

/* Moves `*at` to the next header with data or a loss. False if there is none before `limit`. */
static bool find_header(struct scanner *scanner, uint64_t *at, uint64_t limit)
{
	const struct machine *machine = scanner->ring->machine;
	struct page header;

	while (*at < limit) {
		size_t size = MIN_PAGE_SIZE;
		const uint8_t *bytes = view(scanner, *at, &size);

		if (size < page_header_size(machine))
			break;
		size_t count = (size_t)MIN(size - page_header_size(machine) + 1, limit - *at);

		for (size_t i = 0; i < count; i++) {
			if (page_read_header(machine, bytes + i, size - i, &header) &&
			    (!is_empty(scanner, &header) || header.has_loss)) {
				*at += i;
				return true;
			}
		}
		*at += count;
	}
	return false;
}

/*
 * The first page with data or a loss in [from, limit), or `limit`. Pages are expected at whole
 * pages' distance from `base`. A page that is only likely counts from `likely_from` on, and gives
 * way to a sure one that it would overlap.
 */
static uint64_t search(struct scanner *scanner, uint64_t base, uint64_t from, uint64_t likely_from,
                       uint64_t limit)
{
	uint32_t page_size = scanner->ring->machine->page_size;
	uint64_t likely = limit, end = limit;

	for (uint64_t at = from, counted = from; find_header(scanner, &at, end); counted = at++) {
		bool expected = ((at - base) & (page_size - 1)) == 0;

		scanner->walked -= MIN(scanner->walked, SEARCH_EFFORT * (at - counted));
		enum verdict verdict = judge_offset(scanner, at, expected);

		if (verdict == SURE_PAGE)
			return MIN(at, limit);
		if (verdict == LIKELY_PAGE && at >= likely_from && at < likely) {
			likely = at;
			end = at + page_size;
		}
	}
	/* The end of the file is as good as a sure page, if it lies where one is expected. */
	uint64_t size = scanner->file->size;

	return from <= size && size < end && ((size - base) & (page_size - 1)) == 0
	               ? MIN(size, limit)
	               : likely;
}

static uint64_t find_page(struct scanner *scanner, uint64_t base, uint64_t from)
{
	return search(scanner, base, from, from, scanner->file->size);
}

static bool is_zero(struct scanner *scanner, uint64_t from, uint64_t to)
{
	for (size_t size; from < to; from += size) {
		size = (size_t)MIN(to - from, scanner->ring->machine->page_size);
		const uint8_t *bytes = view(scanner, from, &size);

		if (!size || !all_zero(bytes, size))
			return false;
	}
	return true;
}

/* The times of up to two pages from `from` on. Returns how many there are. */
static unsigned later_times(struct scanner *scanner, uint64_t from, uint64_t times[2])
{
	struct page page;
	unsigned count = 0;

	for (; count < 2; count++) {
		from = find_page(scanner, from, from);
		if (!peek_header(scanner, from, &page))
			break;
		times[count] = page.time;
		from += scanner->ring->machine->page_size;
	}
	return count;
}

/* A page is wild if its neighbours agree with each other, and not with it. */
static void judge_time(struct scanner *scanner, struct stretch *found)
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

static bool all_is_well(struct scanner *scanner, const struct stretch *found)
{
	const struct page *page = &found->page;
	uint64_t next_at = found->offset + scanner->ring->machine->page_size;
	struct page next;

	if (page->stop != page->end || !has_steady_time(page) ||
	    (scanner->has_previous && !follows(scanner->previous_time, page->time)))
		return false;
	/* A header read a few bytes late may pass for one, but its time is then shifted by a byte.
	 */
	return next_at == scanner->file->size ||
	       (peek_header(scanner, next_at, &next) && !is_empty(scanner, &next) &&
	        (is_near(page->last_time, next.time) ||
	         next.time - page->last_time < MIN(page->last_time, MAX_GAP)));
}

/* False if the next page starts so early that this was no page. */
static bool look_around(struct scanner *scanner, struct stretch *found)
{
	uint32_t page_size = scanner->ring->machine->page_size;
	uint64_t offset = found->offset, limit = offset + found->size;
	/* Among records that add up, what looks like a header is more likely their fields. */
	uint64_t likely_from = offset + (found->page.stop == found->page.end ? found->page.end : 0);
	uint64_t next = search(scanner, offset, offset + 1, likely_from, limit);
	struct stretch judged;

	if (!read_page(scanner, offset, (size_t)(next - offset), &judged))
		return false;
	if (judged.page.count)
		judge_time(scanner, &judged);
	/* Looking around moved the window. */
	read_page(scanner, offset, (size_t)judged.size, found);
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
	struct stretch found = { .bytes = view(scanner, offset, &size),
		                 .entries = scanner->entries };

	found.page.end = (uint32_t)size;
	page_walk(machine, found.bytes, size, &found.page, scanner->entries);
	found.page.count = MIN(found.page.count, 2);
	return found.page.count && count_known(scanner, &found) == found.page.count &&
	       !all_zero(found.bytes + 8, machine->long_size);
}

/* Steps to the next page. False if there were only pages of zeros before it, or trailing zeros. */
static bool skip_garbage(struct scanner *scanner, struct stretch *found)
{
	const struct machine *machine = scanner->ring->machine;
	uint64_t start = scanner->position;
	uint64_t next = find_page(scanner, start, start + 1);
	struct page page = { 0 };

	scanner->position = next;
	if ((next == scanner->file->size || (next - start) % MIN_PAGE_SIZE == 0) &&
	    is_zero(scanner, start, next))
		return false;
	*found = (struct stretch){ .offset = start,
		                   .size = next - start,
		                   .damage = FTD_DAMAGE_GARBAGE };
	if (found->size < machine->page_size)
		found->damage =
			next == scanner->file->size ? FTD_DAMAGE_CUT_PAGE : FTD_DAMAGE_SHORT_PAGE;
	else if (has_records(scanner, start))
		found->damage = FTD_DAMAGE_BAD_COMMIT;
	peek_header(scanner, next, &page);
	found->place = scanner->has_previous ? scanner->previous_time : page.time;
	return true;
}

static bool next_stretch(struct scanner *scanner, struct stretch *found)
{
	uint32_t page_size = scanner->ring->machine->page_size;

	while (scanner->position < scanner->file->size && !scanner->io->error.code) {
		bool has_header = read_page(scanner, scanner->position, page_size, found);

		if (all_zero(found->bytes, found->size)) {
			scanner->position += found->size;
			continue;
		}
		found->place = found->page.time;
		if (!has_header || !is_expected_page(scanner, found) ||
		    (!all_is_well(scanner, found) && !look_around(scanner, found))) {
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
	*found = (struct stretch){ .offset = scanner->file->size,
		                   .damage = FTD_DAMAGE_CUT_PAGE,
		                   .place = scanner->previous_time };
	return scanner->file->cut && !scanner->reported_cut;
}

static uint64_t map_time(const struct time_map *map, uint64_t time)
{
	if (map->multiplier) {
		uint64_t low = (time & UINT32_MAX) * map->multiplier;
		uint64_t high = (time >> 32) * map->multiplier;

		time = map->shift <= 32 ? (high << (32 - map->shift)) + (low >> map->shift)
		                        : (high + (low >> 32)) >> (map->shift - 32);
	}
	return time + map->offset;
}

bool scanner_next(struct scanner *scanner, struct stretch *stretch)
{
	const struct time_map *map = &scanner->ring->time_map;

	if (!next_stretch(scanner, stretch) || scanner->io->error.code)
		return false;
	scanner->reported_cut |= stretch->damage == FTD_DAMAGE_CUT_PAGE;
	if (UNLIKELY(map->multiplier || map->offset)) {
		stretch->place = map_time(map, stretch->place);
		stretch->page.last_time = map_time(map, stretch->page.last_time);
		for (uint32_t i = 0; i < stretch->page.count; i++)
			scanner->entries[i].time = map_time(map, scanner->entries[i].time);
	}
	return true;
}

void scanner_jump(struct scanner *scanner, uint64_t offset)
{
	scanner->has_previous = scanner->reported_cut = false;
	scanner->previous_time = scanner->walked = 0;
	/* In a file of odd size, the pages after the tear line up with its end. */
	scanner->position = offset ? find_page(scanner, scanner->file->size, offset) : 0;
}
