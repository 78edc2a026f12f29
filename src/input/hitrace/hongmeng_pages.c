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
	struct source base;
	struct hongmeng_origin origin;
	size_t next; /* in the list */
	uint64_t offset;
	struct hongmeng_page page;
};

static struct source *open_source(void *origin, struct raw_io *io, size_t read_ahead)
{
	struct hongmeng_source *source = calloc(1, sizeof(*source));

	(void)io;
	(void)read_ahead;
	if (!source)
		return NULL;
	source->origin = *(struct hongmeng_origin *)origin;
	return &source->base;
}

static void close_source(struct source *source)
{
	free(source);
}

static bool read_page(struct hongmeng_source *source, const struct listed_page *listed,
                      struct batch *batch)
{
	struct hongmeng_page *page = &source->page;

	if (!raw_read(source->base.io, source->origin.list->file, listed->offset, page->bytes,
	              listed->size, listed->size))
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
	struct hongmeng_source *source = (struct hongmeng_source *)base;
	const struct page_list *list = source->origin.list;

	while (source->next < list->pages.count && !base->io->error.code) {
		const struct listed_page *listed = &list->pages.items[source->next++];

		if (listed->cpu != source->origin.cpu) {
			if (!listed->damage)
				continue;
			/* The CPUs' pages are interleaved, so what is gone may have been any CPU's.
			 */
			*batch = (struct batch){ .offset = source->offset++,
				                 .size = 1,
				                 .flaw.damage = DAMAGE_GAP };
			return true;
		}
		*batch = (struct batch){ .offset = source->offset,
			                 .size = MAX(listed->size, 1),
			                 .time = listed->time,
			                 .wild = listed->is_wild };
		source->offset += batch->size;
		if (listed->is_page)
			return read_page(source, listed, batch);
		batch->flaw = (struct flaw){ listed->damage, listed->offset, listed->size };
		return true;
	}
	return false;
}

static struct bookmark tell(const struct source *base)
{
	const struct hongmeng_source *source = (const struct hongmeng_source *)base;

	return (struct bookmark){ source->offset, { source->next } };
}

static void resume(struct source *base, const struct bookmark *bookmark)
{
	struct hongmeng_source *source = (struct hongmeng_source *)base;

	source->offset = bookmark->offset;
	source->next = (size_t)bookmark->state[0];
}

const struct source_kind hongmeng_kind = {
	.open = open_source,
	.close = close_source,
	.next = next_batch,
	.tell = tell,
	.resume = resume,
};
