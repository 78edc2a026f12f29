/*
 * One CPU's ring, read as the kernel's reader would: the reader's page from where it was read to,
 * and then the pages from the head to the commit.
 */
#include <inttypes.h>

#include "input/dump/queue.h"
#include "input/dump/steps.h"
#include "ring/page.h"

#define WRITE_MASK 0xfffffU /* the rest of `write` counts the page's reuses */
#define LINK_TO_HEAD 1U
#define LINK_IN_UPDATE 2U /* a writer was moving the head on */

struct ring_reader {
	struct walk *walk;
	struct object ring;
	struct queue *queue;
	uint64_t lost; /* records, since the last page that was queued */
};

uint64_t ring_count_records(struct object ring)
{
	uint64_t gone = object_number(ring, "overrun") + object_number(ring, "read");
	uint64_t left =
		extend(object_number(ring, "entries") - gone, ring.walk->memory->long_size, true);

	return left > INT64_MAX ? 0 : left;
}

static uint32_t capacity_of(const struct machine *machine)
{
	return machine->page_size - page_header_size(machine);
}

static uint64_t queued_bytes(const struct queue *queue)
{
	return (uint64_t)queue->pages.count * queue->machine.page_size;
}

static void add_flaw(struct ring_reader *reader, enum ftd_damage damage, uint64_t size)
{
	struct queue *queue = reader->queue;
	struct flaw *flaw = queue->flaws.count ? &queue->flaws.items[queue->flaws.count - 1] : NULL;

	if (flaw && flaw->damage == damage && flaw->offset + flaw->size == queued_bytes(queue))
		flaw->size += size;
	else
		LIST_PUSH(&queue->flaws, &reader->walk->error,
		          (struct flaw){ damage, queued_bytes(queue), size });
}

static void add_page(struct ring_reader *reader, uint64_t address, const struct page_edit *edit)
{
	struct queue *queue = reader->queue;

	if (edit && queue->pages.count < MAX_EDITS)
		queue->edits[queue->pages.count] = *edit;
	LIST_PUSH(&queue->pages, &reader->walk->error, address);
}

static void add_missing_page(struct ring_reader *reader)
{
	add_flaw(reader, FTD_DAMAGE_MISSING_PAGE, reader->queue->machine.page_size);
	add_page(reader, 0, NULL);
}

/* The address of a page's data, or 0 if the dump lacks any of it. */
static uint64_t data_of(struct ring_reader *reader, struct object page)
{
	uint64_t address = object_number(page, "page");

	return walk_read(reader->walk, address, NULL, reader->queue->machine.page_size) ? address
	                                                                                : 0;
}

/* A dump leaves out pages of zeros, so a page with no data past `read` is not missed. */
static bool has_nothing_after(struct object page, uint64_t read)
{
	uint64_t misses = page.walk->misses;

	return (object_number(page, "write") & WRITE_MASK) <= read && page.walk->misses == misses;
}

/*
 * The time that a page's records go on from, once its start is cut away. The kernel's read_stamp
 * would do, but it forgets the time that discarded records took.
 */
static uint64_t time_after_cut(struct ring_reader *reader, uint64_t address,
                               const struct page_edit *edit)
{
	const struct machine *machine = &reader->queue->machine;
	size_t most = machine->page_size / MIN_ENTRY_SIZE;
	AUTO_FREE uint8_t *bytes = malloc(machine->page_size);
	AUTO_FREE struct entry *entries = calloc(2 * most, sizeof(*entries));
	struct page whole, rest;

	if (!bytes || !entries)
		return walk_no_memory(reader->walk);
	walk_read(reader->walk, address, bytes, machine->page_size);
	if (!page_read_header(machine, bytes, machine->page_size, &whole))
		return edit->time;
	page_walk(machine, bytes, machine->page_size, &whole, entries);
	queue_edit_page(machine, bytes, edit);
	page_read_header(machine, bytes, machine->page_size, &rest);
	page_walk(machine, bytes, machine->page_size, &rest, entries + most);
	if (!rest.count || rest.count > whole.count)
		return edit->time;
	return edit->time + entries[whole.count - rest.count].time - entries[most].time;
}

static uint32_t committed_on(struct object page)
{
	return (uint32_t)object_number(page, "page.commit") & (COMMIT_LOST_STORED - 1);
}

/* As ring_buffer_read_page(), but a count that does not fit on the page gets one to itself. */
static void add_first_page(struct ring_reader *reader, struct object page, uint64_t read)
{
	const struct machine *machine = &reader->queue->machine;
	uint64_t address = data_of(reader, page), end = committed_on(page);
	uint64_t real_end = object_number(page, "real_end");
	struct page_edit edit = { .is_set = true, .time = object_number(page, "page.time_stamp") };

	if (!address) {
		if (!has_nothing_after(page, read))
			add_missing_page(reader);
		return;
	}
	if (end > capacity_of(machine)) {
		add_page(reader, address, NULL);
		return;
	}
	/* On the page that is still being filled, real_end is stale. */
	if (real_end && real_end < end &&
	    page.address != object_number(reader->ring, "commit_page"))
		end = real_end;
	/* A persistent page that the kernel found invalid is empty, but for its flag of a loss. */
	if (read >= end && (read || !(object_number(page, "page.commit") & COMMIT_LOST)))
		return;
	edit.from = (uint32_t)read;
	edit.size = (uint32_t)(end - read);
	if (read)
		edit.time = time_after_cut(reader, address, &edit);
	const struct page_edit mark = { .is_set = true, .time = edit.time, .lost = reader->lost };

	if (reader->lost && edit.size + machine->long_size > capacity_of(machine))
		add_page(reader, 0, &mark);
	else
		edit.lost = reader->lost;
	reader->lost = 0;
	add_page(reader, address, &edit);
}

/* rb_is_head_page(): the link that leads to the head is flagged. `head_page` lags behind it. */
static uint64_t flags_of_link_to(struct object page)
{
	uint64_t link = object_number(page, "list.prev.next");
	uint64_t flags = link & (LINK_TO_HEAD | LINK_IN_UPDATE);

	return link - flags == object_member(page, "list").address ? flags : 0;
}

/* SIZE_MAX if it is not among them. */
static size_t find_head(const struct linked_list *pages)
{
	size_t in_update = SIZE_MAX;

	for (size_t i = 0; i < pages->nodes.count; i++) {
		uint64_t flags = flags_of_link_to(linked_list_item(pages, i));

		if (flags == LINK_TO_HEAD)
			return i;
		if (flags && in_update == SIZE_MAX)
			in_update = i;
	}
	return in_update;
}

static bool is_there(struct object page)
{
	return walk_read(page.walk, page.address, NULL, object_size(page));
}

/* The ring's pages in order, ending with this one. */
static struct linked_list pages_up_to(struct object page)
{
	uint64_t last = object_member(page, "list").address;
	struct linked_list pages = linked_list_at(page.walk, last, "buffer_page", "list");

	LIST_PUSH(&pages.nodes, &page.walk->error, last);
	return pages;
}

/* If the commit page is missing: the last page before the gap that it lies in. */
static struct object nearest_to_commit(struct object ring)
{
	struct object page = object_target(ring, "head_page");
	AUTO_LINKED_LIST struct linked_list pages = pages_up_to(page);

	return pages.gap && pages.gap < pages.nodes.count ? linked_list_item(&pages, pages.gap - 1)
	                                                  : page;
}

/* The pages after the commit may hold records from before the buffer was last cleared. */
static void add_ring_pages(struct ring_reader *reader, struct object commit)
{
	struct object ring = reader->ring;
	bool has_commit = is_there(commit);
	AUTO_LINKED_LIST struct linked_list pages =
		pages_up_to(has_commit ? commit : nearest_to_commit(ring));
	uint64_t overwritten =
		extend(object_number(ring, "overrun") - object_number(ring, "last_overrun"),
	               reader->queue->machine.long_size, false);
	size_t head = find_head(&pages), start = head;

	reader->lost += overwritten;
	if (head == SIZE_MAX) {
		/* A ring that has wrapped has no such pages. */
		start = has_commit || overwritten ? pages.gap : SIZE_MAX;
		if (has_commit && start == SIZE_MAX)
			start = overwritten ? 0 : pages.nodes.count - 1;
	}
	for (size_t i = start; i < pages.nodes.count; i++) {
		struct object page = linked_list_item(&pages, i);
		uint64_t address = data_of(reader, page);

		if (i != head && (i == pages.gap || i == start))
			add_missing_page(reader);
		if (i == start)
			add_first_page(reader, page, 0);
		else if (address)
			add_page(reader, address, NULL);
		else if (!has_nothing_after(page, 0))
			add_missing_page(reader);
	}
	if (!has_commit)
		add_missing_page(reader);
}

/* What lies between the commit and the tail: a record half written, and any that interrupted it. */
static void add_uncommitted(struct ring_reader *reader, struct object page)
{
	uint64_t tail = object_number(reader->ring, "tail_page"), misses = reader->walk->misses;
	uint64_t most = object_number(reader->ring, "nr_pages"), committed = committed_on(page);
	uint64_t first = page.address, reserved = 0;

	for (uint64_t i = 0; i <= most && reader->walk->misses == misses; i++) {
		reserved += MIN(object_number(page, "write") & WRITE_MASK,
		                capacity_of(&reader->queue->machine));
		if (page.address == tail)
			break;
		page.address = (object_number(page, "list.next") &
		                ~(uint64_t)(LINK_TO_HEAD | LINK_IN_UPDATE)) -
		               (object_member(page, "list").address - page.address);
		if (page.address == first)
			return;
	}
	if (reserved > committed && reader->walk->misses == misses)
		add_flaw(reader, FTD_DAMAGE_UNCOMMITTED, reserved - committed);
}

static struct view write_stats(struct object ring)
{
	static const char *const counters[][2] = {
		{ "overrun", "overrun" },     { "commit overrun", "commit_overrun" },
		{ "bytes", "entries_bytes" }, { "dropped events", "dropped_events" },
		{ "read events", "read" },
	};
	struct walk *walk = ring.walk;
	uint64_t misses = walk->misses;

	walk_print(walk, "entries: %" PRIu64 "\n", ring_count_records(ring));
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		uint64_t value = object_number(ring, counters[i][1]);

		if (equal(counters[i][0], "bytes"))
			value -= MIN(value, object_number(ring, "read_bytes"));
		walk_print(walk, "%s: %" PRIu64 "\n", counters[i][0], value);
	}
	if (walk->misses != misses)
		walk_drop_text(walk, 0);
	return walk_take_text(walk);
}

void ring_attach(struct object ring, uint32_t page_size, struct contents_cpu *cpu)
{
	struct walk *walk = ring.walk;
	const struct memory *memory = walk->memory;
	struct queue *queue =
		contents_new(walk->contents, sizeof(*queue), queue_free, &walk->error);
	struct ring_reader reader = { walk, ring, queue, object_number(ring, "lost_events") };
	struct object first = object_target(ring, "reader_page");
	struct object commit = object_target(ring, "commit_page");

	if (!queue || !walk_ok(walk))
		return;
	queue->memory = memory;
	queue->machine = (struct machine){ .big_endian = memory->big_endian,
		                           .long_size = memory->long_size,
		                           .page_size = page_size };
	add_first_page(&reader, first, object_number(first, "read"));
	if (commit.address != first.address)
		add_ring_pages(&reader, commit);
	add_uncommitted(&reader, commit);
	cpu->stats = write_stats(ring);
	cpu->flaws = queue->flaws.items;
	cpu->flaw_count = queue->flaws.count;
	cpu->pages.size = queued_bytes(queue);
	cpu->pages.read = queue_read;
	cpu->pages.context = queue;
}
