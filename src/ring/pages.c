#include "ring/pages.h"

#include "ring/scanner.h"
#include "ring/search.h"

struct page_origin {
	const struct ring *ring;
	struct search_memo memo;
};

struct page_source {
	struct source source;
	struct scanner scanner;
	size_t next_flaw;
};

static bool open_pages(struct source *source, size_t read_ahead)
{
	struct page_origin *origin = source->cpu->origin;
	struct scanner *scanner = &((struct page_source *)source)->scanner;

	scanner_init(scanner, origin->ring, &source->cpu->pages, source->io, read_ahead);
	scanner->memo = &origin->memo;
	return true;
}

static void close_pages(struct source *source)
{
	scanner_free(&((struct page_source *)source)->scanner);
}

static struct bookmark tell(const struct source *source)
{
	const struct page_source *pages = (const struct page_source *)source;
	const struct scanner *scanner = &pages->scanner;
	uint64_t flags = (uint64_t)pages->next_flaw << 2 | (uint64_t)scanner->has_previous << 1 |
	                 scanner->reported_cut;

	return (struct bookmark){ scanner->position,
		                  { scanner->previous_start, scanner->previous_time,
		                    scanner->walked, flags, scanner->unsure_end } };
}

static void resume(struct source *source, const struct bookmark *bookmark)
{
	struct page_source *pages = (struct page_source *)source;
	struct scanner *scanner = &pages->scanner;

	scanner->position = bookmark->offset;
	scanner->previous_start = bookmark->state[0];
	scanner->previous_time = bookmark->state[1];
	scanner->walked = bookmark->state[2];
	scanner->unsure_end = bookmark->state[4];
	scanner->reported_cut = bookmark->state[3] & 1;
	scanner->has_previous = bookmark->state[3] & 2;
	pages->next_flaw = (size_t)(bookmark->state[3] >> 2);
}

static void jump(struct source *source, uint64_t offset)
{
	struct page_source *pages = (struct page_source *)source;

	scanner_jump(&pages->scanner, offset);
	for (pages->next_flaw = 0; pages->next_flaw < source->cpu->flaw_count &&
	                           source->cpu->flaws[pages->next_flaw].offset < offset;)
		pages->next_flaw++;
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

static bool sample_time(struct source *source, uint64_t offset, uint64_t *time)
{
	const struct scanner *scanner = &((struct page_source *)source)->scanner;
	const struct machine *machine = scanner->ring->machine;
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

static void describe(const struct scanned *scanned, struct batch *batch)
{
	const struct page *page = &scanned->page;
	uint64_t start = scanned->is_page ? MIN(page->stop, scanned->size) : 0;
	uint64_t end = scanned->damage == FTD_DAMAGE_BAD_LENGTH ? page->end : scanned->size;

	*batch = (struct batch){
		.offset = scanned->offset,
		.size = scanned->size,
		.time = scanned->place,
		.wild = scanned->wild,
		.has_loss = page->has_loss,
		.lost = page->lost,
		.bytes = scanned->bytes,
		.entries = scanned->entries,
		.count = page->count,
		.flaw = { scanned->damage, scanned->offset + start, end - start },
	};
}

/*
 * The scanner steps over pages of zeros, so it is taken back to them. They stand in for the
 * container's next `flaw`, or else are a silent gap: they may once have held records.
 */
static bool scan_up_to(struct page_source *pages, const struct flaw *flaw, struct batch *batch)
{
	struct scanner *scanner = &pages->scanner;
	struct bookmark before = tell(&pages->source);
	struct scanned scanned;
	bool found = scanner_next(scanner, &scanned);
	uint64_t next = found ? scanned.offset : scanner->file->size;
	struct flaw zeros = { DAMAGE_GAP, before.offset, next - MIN(before.offset, next) };

	if (!flaw || (found && next < flaw->offset))
		flaw = zeros.size >= scanner->ring->machine->page_size ? &zeros : NULL;
	if (!flaw) {
		if (found)
			describe(&scanned, batch);
		return found;
	}
	resume(&pages->source, &before);
	pages->next_flaw += flaw != &zeros;
	*batch = (struct batch){ .offset = before.offset,
		                 .time = found && !scanner->has_previous ? scanned.place
		                                                         : scanner->previous_time,
		                 .flaw = *flaw };
	if (flaw->damage == FTD_DAMAGE_MISSING_PAGE || flaw == &zeros)
		scanner->position =
			MAX(scanner->position, MIN(flaw->offset + flaw->size, scanner->file->size));
	return !scanner->io->error.code;
}

static bool next(struct source *source, struct batch *batch)
{
	struct page_source *pages = (struct page_source *)source;
	const struct time_map *map = &pages->scanner.ring->time_map;
	const struct contents_cpu *cpu = source->cpu;

	if (!scan_up_to(pages,
	                pages->next_flaw < cpu->flaw_count ? &cpu->flaws[pages->next_flaw] : NULL,
	                batch))
		return false;
	if (UNLIKELY(map->multiplier || map->offset)) {
		batch->time = map_time(map, batch->time);
		for (uint32_t i = 0; i < batch->count; i++)
			pages->scanner.entries[i].time = map_time(map, batch->entries[i].time);
	}
	return true;
}

bool pages_attach(struct contents_cpu *cpu, const struct ring *ring, struct arena *arena,
                  struct ftd_error *error)
{
	static const struct source_kind kind = { sizeof(struct page_source),
		                                 next,
		                                 open_pages,
		                                 close_pages,
		                                 tell,
		                                 resume,
		                                 jump,
		                                 sample_time };
	struct page_origin *origin = arena_alloc(arena, sizeof(*origin));

	if (!origin ||
	    (cpu->pages.size >= LONG_SEARCH &&
	     !(origin->memo.searches = arena_alloc(arena, MEMO_SEARCHES * sizeof(struct search)))))
		return error_no_memory(error);
	origin->ring = ring;
	cpu->kind = &kind;
	cpu->origin = origin;
	return true;
}
