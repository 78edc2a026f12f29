#include "input/hitrace/hongmeng_pages.h"

void hongmeng_walk_page(struct hongmeng_page *page, uint32_t size)
{
	uint64_t time = load64(page->bytes, false);
	uint32_t at = HONGMENG_HEADER_SIZE;

	page->end = MIN(size, HONGMENG_HEADER_SIZE + load16(page->bytes + HONGMENG_ROOM_AT, false));
	for (page->count = 0; at + HONGMENG_ENTRY_SIZE <= page->end; page->count++) {
		uint32_t length = load16(page->bytes + at + 4, false);

		if (!length)
			break;
		if (length > page->end - at - HONGMENG_ENTRY_SIZE) {
			page->stop = at;
			return;
		}
		length = (uint32_t)align_up(length, 4);
		page->entries[page->count] = (struct entry){ time + load32(page->bytes + at, false),
			                                     at + HONGMENG_ENTRY_SIZE, length };
		at += HONGMENG_ENTRY_SIZE + length;
	}
	page->stop = page->end;
}

struct hongmeng_source {
	struct source base; /* the state of its place is an index in the list */
	struct hongmeng_page page;
};

static bool read_page(struct hongmeng_source *source, const struct listed_page *listed,
                      struct batch *batch)
{
	const struct page_list *list = source->base.cpu->origin;
	struct hongmeng_page *page = &source->page;

	if (!raw_read(source->base.io, list->file, listed->offset, page->bytes, listed->size,
	              listed->size))
		return false;
	memset(page->bytes + listed->size, 0, READ_SLACK);
	hongmeng_walk_page(page, listed->size);
	batch->bytes = page->bytes;
	batch->entries = page->entries;
	batch->count = page->count;
	if (listed->damage || page->stop != page->end)
		batch->flaw =
			(struct flaw){ listed->damage ? listed->damage : FTD_DAMAGE_BAD_LENGTH,
			               listed->offset + page->stop, page->end - page->stop };
	return true;
}

static bool next_batch(struct source *base, struct batch *batch)
{
	const struct page_list *list = base->cpu->origin;
	struct bookmark *place = &base->place;

	while (place->state[0] < list->pages.count && !base->io->error.code) {
		const struct listed_page *listed = &list->pages.items[place->state[0]++];

		if (listed->cpu != base->cpu->about.number) {
			if (!listed->damage)
				continue;
			/* CPUs' pages are interleaved, so what is gone may be any CPU's. */
			*batch = (struct batch){ .offset = place->offset++,
				                 .size = 1,
				                 .flaw.damage = DAMAGE_GAP };
			return true;
		}
		*batch = (struct batch){ .offset = place->offset,
			                 .size = MAX(listed->size, 1),
			                 .time = listed->time,
			                 .wild = listed->is_wild };
		place->offset += batch->size;
		if (listed->is_page)
			return read_page((struct hongmeng_source *)base, listed, batch);
		batch->flaw = (struct flaw){ listed->damage, listed->offset, listed->size };
		return true;
	}
	return false;
}

const struct source_kind hongmeng_kind = { .size = sizeof(struct hongmeng_source),
	                                   .next = next_batch };
