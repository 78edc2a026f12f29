/*
 * A file of type 1 has the pages of Huawei's HongMeng kernel, with all CPUs' mixed together. They
 * are listed when the file is opened, however torn they are, and each CPU's source takes its own
 * from the list.
 *
 * A page starts with a time, the room for its data and its CPU. Each record follows its distance
 * from that time and its size, and a size of 0 ends them. The records are laid out as Linux's are.
 */
#include "input/hitrace/hitrace.h"

#define ROOM_AT 8
#define CPU_AT 16
#define HEADER_SIZE 17U
#define ENTRY_SIZE 6U /* without its record */
#define CPU_LIMIT 256
#define FAR_APART 3600000000000ULL /* nanoseconds; pages lie in order of their times */

struct hongmeng_page {
	uint8_t bytes[HITRACE_PAGE_SIZE + READ_SLACK];
	struct entry entries[HITRACE_PAGE_SIZE / (ENTRY_SIZE + 4)];
	uint32_t count;
	uint32_t stop, end; /* they differ if a record runs past the page's data */
};

/* A page, or bytes that are none. */
struct listed_page {
	uint64_t offset, time;
	uint32_t size;
	uint8_t cpu, damage; /* what ends it */
	bool is_page, is_wild;
};

struct page_list {
	LIST(struct listed_page) pages; /* first, for free_pointer() */
	const struct raw_file *file;

	/* While it is being made. */
	struct hitrace_reader *reader;
	struct hongmeng_page page;
	uint64_t room, time; /* of the last page; 0 before the first */
};

struct hongmeng_source {
	struct source base; /* the state of its place is an index in the list */
	struct hongmeng_page page;
};

/* Finds the whole records in the first `size` bytes. */
static void walk_page(struct hongmeng_page *page, uint32_t size)
{
	uint64_t time = load64(page->bytes, false);
	uint32_t at = HEADER_SIZE;

	page->end = MIN(size, HEADER_SIZE + load16(page->bytes + ROOM_AT, false));
	for (page->count = 0; at + ENTRY_SIZE <= page->end; page->count++) {
		uint32_t length = load16(page->bytes + at + 4, false);

		if (!length)
			break;
		if (length > page->end - at - ENTRY_SIZE) {
			page->stop = at;
			return;
		}
		length = (uint32_t)align_up(length, 4);
		page->entries[page->count] = (struct entry){ time + load32(page->bytes + at, false),
			                                     at + ENTRY_SIZE, length };
		at += ENTRY_SIZE + length;
	}
	page->stop = page->end;
}

static bool next_batch(struct source *source, struct batch *batch)
{
	struct hongmeng_page *page = &((struct hongmeng_source *)source)->page;
	const struct page_list *list = source->cpu->origin;
	struct bookmark *place = &source->place;
	const struct listed_page *listed;

	do {
		if (place->state[0] >= list->pages.count || source->io->error.code)
			return false;
		listed = &list->pages.items[place->state[0]++];
	} while (listed->cpu != source->cpu->about.number && !listed->damage);
	/* CPUs' pages are interleaved, so what is gone may be any CPU's. */
	if (listed->cpu != source->cpu->about.number) {
		*batch = (struct batch){ place->offset++, 1, .flaw.damage = DAMAGE_GAP };
		return true;
	}
	*batch = (struct batch){ place->offset, MAX(listed->size, 1), listed->time,
		                 .wild = listed->is_wild };
	place->offset += batch->size;
	if (!listed->is_page) {
		batch->flaw = (struct flaw){ listed->damage, listed->offset, listed->size };
		return true;
	}
	if (!raw_read(source->io, list->file, listed->offset, page->bytes, listed->size,
	              listed->size))
		return false;
	memset(page->bytes + listed->size, 0, READ_SLACK);
	walk_page(page, listed->size);
	batch->bytes = page->bytes;
	batch->entries = page->entries;
	batch->count = page->count;
	if (listed->damage || page->stop != page->end)
		batch->flaw =
			(struct flaw){ listed->damage ? listed->damage : FTD_DAMAGE_BAD_LENGTH,
			               listed->offset + page->stop, page->end - page->stop };
	return true;
}

static const struct source_kind hongmeng_kind = { sizeof(struct hongmeng_source),
	                                          .next = next_batch };

static bool is_page_header(const struct page_list *list, const uint8_t *bytes)
{
	uint64_t room = load64(bytes + ROOM_AT, false);
	uint32_t cpus = list->reader->contents->possible_cpus;

	return room && room <= HITRACE_PAGE_SIZE && (!cpus || bytes[CPU_AT] < cpus);
}

static bool are_near(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b) <= FAR_APART;
}

/* Where no page is expected, one must also be like the one before, or else be nearly all room. */
static bool is_sure_page_header(const struct page_list *list, const uint8_t *bytes)
{
	uint64_t room = load64(bytes + ROOM_AT, false);

	return is_page_header(list, bytes) &&
	       (list->room ? room == list->room && are_near(load64(bytes, false), list->time)
	                   : room > HITRACE_PAGE_SIZE - 64 && room < HITRACE_PAGE_SIZE);
}

static size_t read_bytes(struct page_list *list, uint64_t offset, uint64_t end)
{
	size_t size = (size_t)MIN(HITRACE_PAGE_SIZE, end - offset);

	return raw_read(&list->reader->io, list->file, offset, list->page.bytes, size, size);
}

/* `end` if there is none. */
static uint64_t find_page(struct page_list *list, uint64_t from, uint64_t end)
{
	while (from + HEADER_SIZE <= end) {
		size_t size = read_bytes(list, from, end), at = 0;

		if (!size)
			break;
		for (; at + HEADER_SIZE <= size; at++) {
			if (is_sure_page_header(list, list->page.bytes + at))
				return from + at;
		}
		from += at;
	}
	return end;
}

static struct listed_page *last_listed(const struct page_list *list)
{
	return list->pages.count ? &list->pages.items[list->pages.count - 1] : NULL;
}

/* Nothing says whose bytes they were, so they go to the CPU before them. */
static void add_flaw(struct page_list *list, enum ftd_damage damage, uint64_t offset, uint64_t size)
{
	const struct listed_page *last = last_listed(list);
	const struct listed_page flaw = { offset, list->time, (uint32_t)MIN(size, UINT32_MAX),
		                          last ? last->cpu : 0, .damage = (uint8_t)damage };

	LIST_PUSH(&list->pages, &list->reader->io.error, flaw);
}

/* No page starts at `offset`. Returns where the next does, which may be inside the one before. */
static uint64_t step_over(struct page_list *list, uint64_t offset, uint64_t end)
{
	struct listed_page *last = last_listed(list);
	bool follows_page = last && last->is_page && last->offset + last->size == offset;
	uint64_t next =
		find_page(list, follows_page ? last->offset + HEADER_SIZE : offset + 1, end);

	if (follows_page && next < offset) {
		last->size = (uint32_t)(next - last->offset);
		last->damage = FTD_DAMAGE_SHORT_PAGE;
	} else {
		add_flaw(list, FTD_DAMAGE_GARBAGE, offset, next - offset);
	}
	return next;
}

static void add_page(struct page_list *list, uint64_t offset, uint32_t size, bool is_cut)
{
	struct hongmeng_page *page = &list->page;
	struct listed_page listed = { offset, load64(page->bytes, false), size, page->bytes[CPU_AT],
		                      .is_page = true };

	if (size < HITRACE_PAGE_SIZE)
		listed.damage = is_cut ? FTD_DAMAGE_CUT_PAGE : FTD_DAMAGE_SHORT_PAGE;
	LIST_PUSH(&list->pages, &list->reader->io.error, listed);
	list->room = load64(page->bytes + ROOM_AT, false);
	list->time = listed.time;
	walk_page(page, size);
	hitrace_tie_clock(list->reader->contents, page->bytes, page->entries, page->count);
}

static void list_section(struct page_list *list, const struct hitrace_section *section)
{
	uint64_t offset = section->offset, end = offset + section->size;

	for (size_t size; offset < end && (size = read_bytes(list, offset, end));) {
		if (size < HEADER_SIZE || !is_page_header(list, list->page.bytes)) {
			offset = step_over(list, offset, end);
			continue;
		}
		add_page(list, offset, (uint32_t)size, section->is_cut);
		offset += size;
	}
	if (section->is_cut && section->size % HITRACE_PAGE_SIZE == 0)
		add_flaw(list, FTD_DAMAGE_CUT_PAGE, end, 0);
}

/* A page is wild if the two nearest agree with each other, and not with it. */
static void judge_times(struct page_list *list)
{
	struct listed_page *pages = list->pages.items;
	size_t count = list->pages.count;

	for (size_t i = 0; count > 2 && i < count; i++) {
		const struct listed_page *before = &pages[i ? i - 1 : 1];
		const struct listed_page *after = &pages[!i ? 2 : i + 1 < count ? i + 1 : i - 2];

		if (are_near(pages[i].time, before->time) || !are_near(before->time, after->time) ||
		    (!i && pages[i].is_page && pages[i].time < before->time))
			continue;
		pages[i].is_wild = pages[i].is_page;
		pages[i].time = before->time;
	}
}

void hitrace_add_hongmeng_cpus(struct hitrace_reader *reader)
{
	struct contents *contents = reader->contents;
	struct page_list *list =
		contents_new(contents, sizeof(*list), free_pointer, &reader->io.error);
	uint64_t sizes[CPU_LIMIT] = { 0 };

	if (!list)
		return;
	list->file = reader->file;
	list->reader = reader;
	for (size_t i = 0; i < reader->with_pages.count; i++)
		list_section(list, &reader->with_pages.items[i]);
	judge_times(list);
	for (size_t i = 0; i < list->pages.count; i++)
		sizes[list->pages.items[i].cpu] += MAX(list->pages.items[i].size, 1);
	for (uint32_t number = 0; number < CPU_LIMIT; number++) {
		if (!sizes[number] && number >= contents->possible_cpus)
			continue;
		struct contents_cpu *cpu = contents_add_cpu(contents, number, &reader->io.error);

		if (!cpu)
			return;
		cpu->kind = &hongmeng_kind;
		cpu->origin = list;
		cpu->pages.size = sizes[number];
	}
}
