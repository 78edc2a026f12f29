/*
 * One CPU's ring, read as the kernel's reader would: the reader's page from where it was read to,
 * and then the pages from the head to the commit. They become a run of bytes like trace_pipe_raw's.
 * Only their addresses are kept: each is read from the dump when it is asked for, by any thread.
 */
#include "input/dump/steps.h"
#include "ring/page.h"

#define WRITE_MASK 0xfffffU /* the rest of `write` counts the page's reuses */
#define LINK_TO_HEAD 1U     /* the other of LINK_FLAGS says that a writer was moving the head on */
/* The reader's page and the head page, a page that marks a loss before each, and a gap. */
#define MAX_EDITS 5

/* How the kernel's reader would change a page. A zeroed one changes nothing. */
struct page_edit {
	bool is_set;
	uint32_t from, size; /* the data that is kept */
	uint64_t time, lost;
};

/* The pages that the reader had yet to hand out. It does not change once the dump is open. */
struct queue {
	struct walk *walk;
	struct object ring;
	struct machine machine;
	LIST(uint64_t) pages; /* addresses; 0 for a page that is missing or only marks a loss */
	struct page_edit edits[MAX_EDITS];
	LIST(struct flaw) flaws;
	uint64_t lost; /* records, since the last page that was queued */
};

static void queue_free(void *context)
{
	struct queue *queue = context;

	free(queue->pages.items);
	free(queue->flaws.items);
}

/* What lies past the data is stale, and the kernel hands out zeros for it. */
static void clear_after(const struct machine *machine, uint8_t *page, size_t end)
{
	if (end < machine->page_size)
		memset(page + end, 0, machine->page_size - end);
}

static void edit_page(const struct machine *machine, uint8_t *page, const struct page_edit *edit)
{
	uint8_t *data = page + page_header_size(machine);
	uint64_t commit = edit->size | (load_long(machine, page + 8) & COMMIT_LOST);

	memmove(data, data + edit->from, edit->size);
	clear_after(machine, page, page_header_size(machine) + edit->size);
	if (edit->lost) {
		commit |= COMMIT_LOST | COMMIT_LOST_STORED;
		store_uint(data + edit->size, machine->long_size, machine->big_endian, edit->lost);
	}
	store_uint(page, 8, machine->big_endian, edit->time);
	store_uint(page + 8, machine->long_size, machine->big_endian, commit);
}

static void read_page(const struct queue *queue, size_t index, uint8_t *bytes,
                      struct ftd_error *error)
{
	const struct machine *machine = &queue->machine;
	struct memory *memory = queue->walk->memory;
	uint64_t address = queue->pages.items[index];
	struct page page;

	if (!address)
		memset(bytes, 0, machine->page_size);
	/* It is in the file and does not unpack. Zeros would pass for an empty page. */
	if (address && !memory->read(memory, address, bytes, machine->page_size, error))
		memset(bytes, 0xff, machine->page_size);
	else if (index < MAX_EDITS && queue->edits[index].is_set)
		edit_page(machine, bytes, &queue->edits[index]);
	else if (page_read_header(machine, bytes, machine->page_size, &page))
		clear_after(machine, bytes,
		            page.end + (page.has_lost_count ? machine->long_size : 0));
}

static bool read_queue(void *context, uint64_t start, uint8_t *buffer, size_t size,
                       struct ftd_error *error)
{
	const struct queue *queue = context;
	size_t page_size = queue->machine.page_size;
	AUTO_FREE uint8_t *page = malloc(page_size);

	if (!page)
		return error_no_memory(error);
	for (size_t done = 0, part; done < size; done += part) {
		size_t offset = (size_t)((start + done) % page_size);

		part = MIN(size - done, page_size - offset);
		read_page(queue, (size_t)((start + done) / page_size), page, error);
		memcpy(buffer + done, page + offset, part);
	}
	return error->code == FTD_OK;
}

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

static void add_flaw(struct queue *queue, enum ftd_damage damage, uint64_t size)
{
	struct flaw *flaw = queue->flaws.count ? &queue->flaws.items[queue->flaws.count - 1] : NULL;

	if (flaw && flaw->damage == damage && flaw->offset + flaw->size == queued_bytes(queue))
		flaw->size += size;
	else
		LIST_PUSH(&queue->flaws, &queue->walk->error,
		          (struct flaw){ damage, queued_bytes(queue), size });
}

static void add_page(struct queue *queue, uint64_t address, const struct page_edit *edit)
{
	if (edit && queue->pages.count < MAX_EDITS)
		queue->edits[queue->pages.count] = *edit;
	LIST_PUSH(&queue->pages, &queue->walk->error, address);
	queue->walk->pages++;
}

static void add_missing_page(struct queue *queue)
{
	add_flaw(queue, FTD_DAMAGE_MISSING_PAGE, queue->machine.page_size);
	add_page(queue, 0, NULL);
	queue->walk->missing_pages++;
}

/* The address of a page's data, or 0 if the dump lacks any of it. */
static uint64_t data_of(struct queue *queue, struct object page)
{
	uint64_t address = object_number(page, "page");

	return walk_read(page.walk, address, NULL, queue->machine.page_size) ? address : 0;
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
static uint64_t time_after_cut(struct queue *queue, uint64_t address, const struct page_edit *edit)
{
	const struct machine *machine = &queue->machine;
	size_t most = machine->page_size / MIN_ENTRY_SIZE;
	AUTO_FREE uint8_t *bytes = malloc(machine->page_size);
	AUTO_FREE struct entry *entries = calloc(2 * most, sizeof(*entries));
	struct page whole, rest;

	if (!bytes || !entries)
		return error_no_memory(&queue->walk->error);
	walk_read(queue->walk, address, bytes, machine->page_size);
	if (!page_read_header(machine, bytes, machine->page_size, &whole))
		return edit->time;
	page_walk(machine, bytes, machine->page_size, &whole, entries);
	edit_page(machine, bytes, edit);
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
static void add_first_page(struct queue *queue, struct object page, uint64_t read)
{
	const struct machine *machine = &queue->machine;
	uint64_t address = data_of(queue, page), end = committed_on(page);
	uint64_t real_end = object_number(page, "real_end");
	struct page_edit edit = { .is_set = true, .time = object_number(page, "page.time_stamp") };

	if (!address) {
		if (!has_nothing_after(page, read))
			add_missing_page(queue);
		return;
	}
	if (end > capacity_of(machine)) {
		add_page(queue, address, NULL);
		return;
	}
	/* On the page that is still being filled, real_end is stale. */
	if (real_end && real_end < end && page.address != object_number(queue->ring, "commit_page"))
		end = real_end;
	/* A persistent page that the kernel found invalid is empty, but for its flag of a loss. */
	if (read >= end && (read || !(object_number(page, "page.commit") & COMMIT_LOST)))
		return;
	edit.from = (uint32_t)read;
	edit.size = (uint32_t)(end - read);
	if (read)
		edit.time = time_after_cut(queue, address, &edit);
	const struct page_edit mark = { .is_set = true, .time = edit.time, .lost = queue->lost };

	if (queue->lost && edit.size + machine->long_size > capacity_of(machine))
		add_page(queue, 0, &mark);
	else
		edit.lost = queue->lost;
	queue->lost = 0;
	add_page(queue, address, &edit);
}

/* rb_is_head_page(): the link that leads to the head is flagged. `head_page` lags behind it. */
static uint64_t flags_of_link_to(struct object page)
{
	uint64_t link = object_number(page, "list.prev.next");
	uint64_t flags = link & LINK_FLAGS;

	return link - flags == object_member(page, "list").address ? flags : 0;
}

/* SIZE_MAX if it is not among them. */
static size_t find_head(const struct linked_list *pages)
{
	size_t in_update = SIZE_MAX;

	for (size_t i = 0; i < pages->nodes.count; i++) {
		uint64_t flags = flags_of_link_to(list_entry(pages, i));

		if (flags == LINK_TO_HEAD)
			return i;
		if (flags && in_update == SIZE_MAX)
			in_update = i;
	}
	return in_update;
}

/* The ring's pages in order, ending with this one. */
static struct linked_list pages_up_to(struct object page)
{
	struct object last = object_member(page, "list");
	struct linked_list pages = list_at(last, "buffer_page", "list");

	LIST_PUSH(&pages.nodes, &page.walk->error, last.address);
	return pages;
}

/* If the commit page is missing: the last page before the gap that it lies in. */
static struct object nearest_to_commit(struct object ring)
{
	struct object page = object_target(ring, "head_page");
	AUTO_LINKED_LIST struct linked_list pages = pages_up_to(page);

	return pages.gap && pages.gap < pages.nodes.count ? list_entry(&pages, pages.gap - 1)
	                                                  : page;
}

/* The pages after the commit may hold records from before the buffer was last cleared. */
static void add_ring_pages(struct queue *queue, struct object commit)
{
	struct object ring = queue->ring;
	bool has_commit = walk_read(queue->walk, commit.address, NULL, object_size(commit));
	AUTO_LINKED_LIST struct linked_list pages =
		pages_up_to(has_commit ? commit : nearest_to_commit(ring));
	uint64_t overwritten =
		extend(object_number(ring, "overrun") - object_number(ring, "last_overrun"),
	               queue->machine.long_size, false);
	size_t head = find_head(&pages), start = head;

	queue->lost += overwritten;
	if (head == SIZE_MAX) {
		/* A ring that has wrapped has no such pages. */
		start = has_commit || overwritten ? pages.gap : SIZE_MAX;
		if (has_commit && start == SIZE_MAX)
			start = overwritten ? 0 : pages.nodes.count - 1;
	}
	for (size_t i = start; i < pages.nodes.count; i++) {
		struct object page = list_entry(&pages, i);
		uint64_t address = data_of(queue, page);

		if (i != head && (i == pages.gap || i == start))
			add_missing_page(queue);
		if (i == start)
			add_first_page(queue, page, 0);
		else if (address)
			add_page(queue, address, NULL);
		else if (!has_nothing_after(page, 0))
			add_missing_page(queue);
	}
	if (!has_commit)
		add_missing_page(queue);
}

/* What lies between the commit and the tail: a record half written, and any that interrupted it. */
static void add_uncommitted(struct queue *queue, struct object page)
{
	uint64_t tail = object_number(queue->ring, "tail_page"), misses = queue->walk->misses;
	uint64_t most = object_number(queue->ring, "nr_pages"), committed = committed_on(page);
	uint64_t first = page.address, reserved = 0;

	for (uint64_t i = 0; i <= most && queue->walk->misses == misses; i++) {
		reserved += MIN(object_number(page, "write") & WRITE_MASK,
		                capacity_of(&queue->machine));
		if (page.address == tail)
			break;
		page = object_around(queue->walk, "buffer_page", "list",
		                     object_number(page, "list.next") & ~LINK_FLAGS);
		if (page.address == first)
			return;
	}
	if (reserved > committed && queue->walk->misses == misses)
		add_flaw(queue, FTD_DAMAGE_UNCOMMITTED, reserved - committed);
}

static struct view write_stats(struct object ring)
{
	struct draft draft = draft_start(ring.walk);
	uint64_t bytes = object_number(ring, "entries_bytes");

	bytes -= MIN(bytes, object_number(ring, "read_bytes"));
	walk_print(ring.walk, "entries: %ju\noverrun: %ju\ncommit overrun: %ju\nbytes: %ju\n",
	           ring_count_records(ring), object_number(ring, "overrun"),
	           object_number(ring, "commit_overrun"), bytes);
	walk_print(ring.walk, "dropped events: %ju\nread events: %ju\n",
	           object_number(ring, "dropped_events"), object_number(ring, "read"));
	draft_keep(ring.walk, draft);
	return walk_take_text(ring.walk);
}

void ring_attach(struct object ring, uint32_t page_size, struct contents_cpu *cpu)
{
	struct walk *walk = ring.walk;
	struct queue *queue =
		contents_new(walk->contents, sizeof(*queue), queue_free, &walk->error);
	struct object first = object_target(ring, "reader_page");
	struct object commit = object_target(ring, "commit_page");

	if (!queue || !walk_ok(walk))
		return;
	*queue = (struct queue){ walk, ring, .lost = object_number(ring, "lost_events") };
	queue->machine.big_endian = walk->memory->big_endian;
	queue->machine.long_size = walk->memory->long_size;
	queue->machine.page_size = page_size;
	add_first_page(queue, first, object_number(first, "read"));
	if (commit.address != first.address)
		add_ring_pages(queue, commit);
	add_uncommitted(queue, commit);
	cpu->stats = write_stats(ring);
	cpu->flaws = queue->flaws.items;
	cpu->flaw_count = queue->flaws.count;
	cpu->pages.size = queued_bytes(queue);
	cpu->pages.read = read_queue;
	cpu->pages.context = queue;
}
