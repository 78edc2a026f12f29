/*
 * A file of type 1 has the pages of Huawei's HongMeng kernel, with all CPUs' mixed together. They
 * are listed when the file is opened, however torn they are.
 */
#include "input/hitrace/hitrace.h"

#include "input/hitrace/hongmeng_pages.h"

#define CPU_LIMIT 256
#define FAR_APART 3600000000000ULL /* nanoseconds; pages lie in order of their times */

struct lister {
	struct contents *contents;
	struct page_list *list;
	struct raw_io io;
	struct hongmeng_page page;
	uint64_t room, time; /* of the last page; 0 before the first */
};

static bool is_page_header(const struct lister *lister, const uint8_t *bytes)
{
	uint64_t room = load64(bytes + HONGMENG_ROOM_AT, false);

	return room && room <= HITRACE_PAGE_SIZE &&
	       bytes[HONGMENG_CPU_AT] < lister->list->cpu_limit;
}

static bool are_near(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b) <= FAR_APART;
}

/* Where no page is expected, one must also be like the one before, or else be nearly all room. */
static bool is_sure_page_header(const struct lister *lister, const uint8_t *bytes)
{
	uint64_t room = load64(bytes + HONGMENG_ROOM_AT, false);

	return is_page_header(lister, bytes) &&
	       (lister->room ? room == lister->room && are_near(load64(bytes, false), lister->time)
	                     : room > HITRACE_PAGE_SIZE - 64 && room < HITRACE_PAGE_SIZE);
}

static size_t read_bytes(struct lister *lister, uint64_t offset, uint64_t end)
{
	size_t size = (size_t)MIN(HITRACE_PAGE_SIZE, end - offset);

	return raw_read(&lister->io, lister->list->file, offset, lister->page.bytes, size, size);
}

/* `end` if there is none. */
static uint64_t find_page(struct lister *lister, uint64_t from, uint64_t end)
{
	while (from + HONGMENG_HEADER_SIZE <= end) {
		size_t size = read_bytes(lister, from, end), at = 0;

		if (!size)
			break;
		for (; at + HONGMENG_HEADER_SIZE <= size; at++) {
			if (is_sure_page_header(lister, lister->page.bytes + at))
				return from + at;
		}
		from += at;
	}
	return end;
}

static struct listed_page *last_listed(const struct lister *lister)
{
	const struct page_list *list = lister->list;

	return list->pages.count ? &list->pages.items[list->pages.count - 1] : NULL;
}

/* Nothing says whose bytes they were, so they go to the CPU before them. */
static void add_flaw(struct lister *lister, enum ftd_damage damage, uint64_t offset, uint64_t size)
{
	const struct listed_page *last = last_listed(lister);
	const struct listed_page flaw = { offset,
		                          lister->time,
		                          (uint32_t)MIN(size, UINT32_MAX),
		                          last ? last->cpu : 0,
		                          (uint8_t)damage,
		                          false,
		                          false };

	LIST_PUSH(&lister->list->pages, &lister->io.error, flaw);
}

/* No page starts at `offset`. Returns where the next does, which may be inside the one before. */
static uint64_t step_over(struct lister *lister, uint64_t offset, uint64_t end)
{
	struct listed_page *last = last_listed(lister);
	bool follows_page = last && last->is_page && last->offset + last->size == offset;
	uint64_t next = find_page(
		lister, follows_page ? last->offset + HONGMENG_HEADER_SIZE : offset + 1, end);

	if (follows_page && next < offset) {
		last->size = (uint32_t)(next - last->offset);
		last->damage = FTD_DAMAGE_SHORT_PAGE;
	} else {
		add_flaw(lister, FTD_DAMAGE_GARBAGE, offset, next - offset);
	}
	return next;
}

static void add_page(struct lister *lister, uint64_t offset, uint32_t size, bool is_cut)
{
	struct hongmeng_page *page = &lister->page;
	struct listed_page listed = { offset, load64(page->bytes, false), size,
		                      page->bytes[HONGMENG_CPU_AT], .is_page = true };

	if (size < HITRACE_PAGE_SIZE)
		listed.damage = is_cut ? FTD_DAMAGE_CUT_PAGE : FTD_DAMAGE_SHORT_PAGE;
	LIST_PUSH(&lister->list->pages, &lister->io.error, listed);
	lister->room = load64(page->bytes + HONGMENG_ROOM_AT, false);
	lister->time = listed.time;
	if (hitrace_may_tie_clock(lister->contents, page->bytes, size)) {
		hongmeng_walk_page(page, size);
		hitrace_tie_clock(lister->contents, page->bytes, page->entries, page->count,
		                  &lister->io.error);
	}
}

static void list_section(struct lister *lister, const struct hitrace_section *section)
{
	uint64_t offset = section->offset, end = offset + section->size;

	for (size_t size; offset < end && (size = read_bytes(lister, offset, end));) {
		if (size < HONGMENG_HEADER_SIZE || !is_page_header(lister, lister->page.bytes)) {
			offset = step_over(lister, offset, end);
			continue;
		}
		add_page(lister, offset, (uint32_t)size, section->is_cut);
		offset += size;
	}
	if (section->is_cut && section->size % HITRACE_PAGE_SIZE == 0)
		add_flaw(lister, FTD_DAMAGE_CUT_PAGE, end, 0);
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

static bool add_cpus(struct contents *contents, struct page_list *list, struct ftd_error *error)
{
	uint64_t sizes[CPU_LIMIT] = { 0 };

	for (size_t i = 0; i < list->pages.count; i++)
		sizes[list->pages.items[i].cpu] += MAX(list->pages.items[i].size, 1);
	for (uint32_t number = 0; number < CPU_LIMIT; number++) {
		if (!sizes[number] && number >= contents->possible_cpus)
			continue;
		struct contents_cpu *cpu = contents_add_cpu(contents, number, error);

		if (!cpu)
			return false;
		cpu->kind = &hongmeng_kind;
		cpu->origin = list;
		cpu->pages.size = sizes[number];
	}
	return true;
}

static void release(void *list)
{
	free(((struct page_list *)list)->pages.items);
}

bool hitrace_add_hongmeng_cpus(struct contents *contents, const struct raw_file *file,
                               const struct hitrace_section *sections, size_t count,
                               struct ftd_error *error)
{
	struct page_list *list = contents_new(contents, sizeof(*list), release, error);
	struct lister lister = { .contents = contents, .list = list };

	if (!list)
		return false;
	list->file = file;
	list->cpu_limit = contents->possible_cpus ? contents->possible_cpus : CPU_LIMIT;
	for (size_t i = 0; i < count; i++)
		list_section(&lister, &sections[i]);
	raw_io_free(&lister.io);
	if (lister.io.error.code)
		return error_copy(error, &lister.io.error);
	judge_times(list);
	contents->long_size = 8;
	return add_cpus(contents, list, error);
}
