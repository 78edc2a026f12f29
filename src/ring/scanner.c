/*
 * Cuts one CPU's bytes into pages, however torn they are.
 *
 * A page is taken at once if the next one starts where it should, at a time that follows on.
 * Otherwise the scanner looks around: for a next page that starts early or late, and at the
 * neighbours' times, to tell which page is at fault.
 */
#include "ring/scanner.h"

#define MAX_LONE_STEP_BACK (1ULL << 42) /* an hour, where there is one neighbour to go by */
#define SEARCH_PAGES 8 /* in the window, so that looking around does not move it at every step */
#define NOTED_SEARCHES 32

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
		from += scanner->machine.page_size;
	}
	return count;
}

/* A page is wild if its neighbours agree with each other, and not with it. */
static void judge_time(struct scanner *scanner, struct scanned *found)
{
	uint64_t start = found->page.time, end = found->page.last_time, later[2];
	uint64_t previous = scanner->at.previous_time;
	unsigned count = later_times(scanner, found->offset + found->size, later);
	bool fits_before = !scanner->at.has_previous || follows(previous, start);
	bool fits_after = !count || follows(end, later[0]);

	if (!has_steady_time(&found->page))
		found->wild = true;
	else if (scanner->at.has_previous && count)
		found->wild = !(fits_before && fits_after) && follows(previous, later[0]);
	else if (scanner->at.has_previous)
		found->wild = !fits_before && start > previous;
	else if (count == 2)
		found->wild = !fits_after && !follows(end, later[1]) && follows(later[0], later[1]);
	else if (count)
		found->wild = end > later[0] && end - later[0] > MAX_LONE_STEP_BACK;
	if (found->wild && scanner->at.has_previous)
		found->place = previous;
	else
		found->place = found->wild && count ? later[0] : start;
}

static bool is_sound_page(struct scanner *scanner, const struct scanned *found)
{
	const struct page *page = &found->page;
	uint64_t next_at = found->offset + scanner->machine.page_size;
	struct page next;

	if (page->stop != page->end || !has_steady_time(page) ||
	    (scanner->at.has_previous && !follows(scanner->at.previous_time, page->time)))
		return false;
	/* A header read a few bytes late may pass for one, but its time is then shifted. */
	return next_at == scanner->file->size ||
	       (window_header(scanner, next_at, &next) &&
	        !page_is_empty(&scanner->machine, &next) &&
	        (is_near(page->last_time, next.time) ||
	         next.time - page->last_time < MIN(page->last_time, MAX_GAP)));
}

/* False if the next page starts so early that this was no page. */
static bool check_neighbours(struct scanner *scanner, struct scanned *found)
{
	uint32_t page_size = scanner->machine.page_size;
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
	const struct machine *machine = &scanner->machine;
	size_t size = machine->page_size;
	struct scanned found = { .bytes = window_view(scanner, offset, &size) };

	found.page.end = (uint32_t)size;
	page_walk(machine, found.bytes, size, &found.page, scanner->entries);
	found.page.count = MIN(found.page.count, 2);
	return found.page.count && window_count_known(scanner, &found) == found.page.count &&
	       !all_zero(found.bytes + 8, machine->long_size);
}

/* Steps to the next page. False if there were only pages of zeros before it, or trailing zeros. */
static bool skip_garbage(struct scanner *scanner, struct scanned *found)
{
	const struct machine *machine = &scanner->machine;
	uint64_t start = scanner->at.position;
	uint64_t next = find_page(scanner, start, start + 1);
	struct page page = { 0 };

	scanner->at.position = next;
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
	found->place = scanner->at.has_previous ? scanner->at.previous_time : page.time;
	return true;
}

static bool scan_next(struct scanner *scanner, struct scanned *found)
{
	uint32_t page_size = scanner->machine.page_size;

	while (scanner->at.position < scanner->file->size && !scanner->source.io->error.code) {
		bool has_header = window_page(scanner, scanner->at.position, page_size, found);

		if (all_zero(found->bytes, found->size)) {
			uint64_t end = window_skip_zeros(scanner, scanner->at.position,
			                                 scanner->file->size);

			scanner->at.position += MAX(
				(end - scanner->at.position) / page_size * page_size, found->size);
			continue;
		}
		found->place = found->page.time;
		if (!has_header || !is_expected_page(scanner, found) ||
		    (!is_sound_page(scanner, found) && !check_neighbours(scanner, found))) {
			if (skip_garbage(scanner, found))
				return true;
			continue;
		}
		scanner->at.position += found->size;
		if (found->page.count && !found->wild) {
			scanner->at.has_previous = true;
			scanner->at.previous_start = found->page.time;
			scanner->at.previous_time = found->page.last_time;
		} else if (!found->page.has_loss && !found->wild && scanner->at.has_previous) {
			found->place = scanner->at.previous_time;
		}
		return true;
	}
	*found = (struct scanned){ .offset = scanner->file->size,
		                   .damage = FTD_DAMAGE_CUT_PAGE,
		                   .place = scanner->at.previous_time };
	return scanner->file->cut && !scanner->at.reported_cut;
}

static void describe(const struct scanner *scanner, const struct scanned *scanned,
                     struct batch *batch)
{
	const struct page *page = &scanned->page;
	uint64_t start = MIN(page->stop, scanned->size);
	uint64_t end = scanned->damage == FTD_DAMAGE_BAD_LENGTH ? page->end : scanned->size;

	*batch = (struct batch){
		.offset = scanned->offset,
		.size = scanned->size,
		.time = scanned->place,
		.wild = scanned->wild,
		.has_loss = page->has_loss,
		.lost = page->lost,
		.bytes = scanned->bytes,
		.entries = scanner->entries,
		.count = page->count,
		.flaw = { scanned->damage, scanned->offset + start, end - start },
	};
}

/*
 * The scanner steps over pages of zeros, so it is taken back to them. They stand in for the
 * container's next `flaw`, or else are a silent gap: they may once have held records.
 */
static bool scan_up_to(struct scanner *scanner, const struct flaw *flaw, struct batch *batch)
{
	const struct scan_state before = scanner->at;
	struct scanned scanned;
	bool found = scan_next(scanner, &scanned) && !scanner->source.io->error.code;
	uint64_t next = found ? scanned.offset : scanner->file->size;
	struct flaw zeros = { DAMAGE_GAP, before.position, next - MIN(before.position, next) };

	if (!flaw || (found && next < flaw->offset))
		flaw = zeros.size >= scanner->machine.page_size ? &zeros : NULL;
	if (!flaw) {
		if (found)
			describe(scanner, &scanned, batch);
		scanner->at.reported_cut |= found && scanned.damage == FTD_DAMAGE_CUT_PAGE;
		return found;
	}
	scanner->at = before;
	scanner->at.next_flaw += flaw != &zeros;
	*batch = (struct batch){ .offset = before.position,
		                 .time = found && !before.has_previous ? scanned.place
		                                                       : before.previous_time,
		                 .flaw = *flaw };
	if (flaw->damage == FTD_DAMAGE_MISSING_PAGE || flaw == &zeros)
		scanner->at.position =
			MAX(before.position, MIN(flaw->offset + flaw->size, scanner->file->size));
	return !scanner->source.io->error.code;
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

_Static_assert(sizeof(struct bookmark) == sizeof(struct scan_state), "a bookmark holds the state");

static bool next_batch(struct source *source, struct batch *batch)
{
	struct scanner *scanner = (struct scanner *)source;
	const struct time_map *map = &scanner->ring->time_map;

	memcpy(&scanner->at, &source->place, sizeof(scanner->at));
	size_t flaw = scanner->at.next_flaw;
	bool found = scan_up_to(
		scanner, flaw < source->cpu->flaw_count ? &source->cpu->flaws[flaw] : NULL, batch);

	memcpy(&source->place, &scanner->at, sizeof(scanner->at));
	if (UNLIKELY(map->multiplier || map->offset) && found) {
		batch->time = map_time(map, batch->time);
		for (uint32_t i = 0; i < batch->count; i++)
			scanner->entries[i].time = map_time(map, batch->entries[i].time);
	}
	return found;
}

static bool open_scanner(struct source *source, size_t read_ahead)
{
	struct scanner *scanner = (struct scanner *)source;
	const struct page_origin *origin = source->cpu->origin;

	scanner->ring = origin->ring;
	scanner->file = &source->cpu->pages;
	scanner->machine = *origin->ring->machine;
	scanner->machine.page_size = origin->page_size;
	scanner->capacity = MAX(read_ahead, SEARCH_PAGES * (size_t)origin->page_size) + PEEK_SIZE;
	scanner->usual_size = MAX(read_ahead, origin->page_size) + PEEK_SIZE;
	return true;
}

static void close_scanner(struct source *source)
{
	free(((struct scanner *)source)->entries);
}

/* Goes to the first page at or after `offset`, without a word about what lies before it. */
static void jump(struct source *source, uint64_t offset)
{
	struct scanner *scanner = (struct scanner *)source;
	const struct contents_cpu *cpu = source->cpu;

	scanner->at = (struct scan_state){ .position = source->place.offset };
	/* In a file of odd size, the pages after the tear line up with its end. */
	scanner->at.position = offset ? find_page(scanner, scanner->file->size, offset) : 0;
	while (scanner->at.next_flaw < cpu->flaw_count &&
	       cpu->flaws[scanner->at.next_flaw].offset < offset)
		scanner->at.next_flaw++;
	memcpy(&source->place, &scanner->at, sizeof(scanner->at));
}

static bool sample_time(struct source *source, uint64_t offset, uint64_t *time)
{
	const struct scanner *scanner = (struct scanner *)source;
	const struct machine *machine = &scanner->machine;
	uint8_t header[16];
	struct page page;

	offset -= offset % machine->page_size;
	if (offset + sizeof(header) > scanner->file->size ||
	    !raw_read(source->io, scanner->file, offset, header, sizeof(header), sizeof(header)) ||
	    !page_read_header(machine, header, sizeof(header), &page) ||
	    page_is_empty(machine, &page))
		return false;
	*time = page.time;
	return true;
}

bool scanner_attach(struct contents *contents, struct contents_cpu *cpu, const struct ring *ring,
                    uint32_t page_size, struct ftd_error *error)
{
	static const struct source_kind kind = { sizeof(struct scanner), next_batch, open_scanner,
		                                 close_scanner,          jump,       sample_time };
	size_t searches = cpu->pages.size >= LONG_SEARCH ? NOTED_SEARCHES : 0;
	struct page_origin *origin = contents_new(
		contents, sizeof(*origin) + searches * sizeof(struct search), NULL, error);

	if (!origin)
		return false;
	*origin = (struct page_origin){ ring, page_size, PTHREAD_MUTEX_INITIALIZER,
		                        .capacity = searches };
	cpu->kind = &kind;
	cpu->origin = origin;
	return true;
}
