#include "input/dump/queue.h"

#include "ring/page.h"

/* What lies past the data is stale, and the kernel hands out zeros for it. */
static void clear_after(const struct machine *machine, uint8_t *page, size_t end)
{
	if (end < machine->page_size)
		memset(page + end, 0, machine->page_size - end);
}

void queue_edit_page(const struct machine *machine, uint8_t *page, const struct page_edit *edit)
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

static bool read_page(const struct queue *queue, size_t index, uint8_t *bytes,
                      struct ftd_error *error)
{
	const struct machine *machine = &queue->machine;
	const struct memory *memory = queue->memory;
	uint64_t address = queue->pages.items[index];
	enum presence found = PRESENT;
	struct page page;

	if (address)
		found = memory->read(memory->context, address, bytes, machine->page_size, error);
	else
		memset(bytes, 0, machine->page_size);
	/* It is in the file and does not unpack. Zeros would pass for an empty page. */
	if (found == ABSENT)
		memset(bytes, 0xff, machine->page_size);
	else if (index < MAX_EDITS && queue->edits[index].is_set)
		queue_edit_page(machine, bytes, &queue->edits[index]);
	else if (page_read_header(machine, bytes, machine->page_size, &page))
		clear_after(machine, bytes,
		            page.end + (page.has_lost_count ? machine->long_size : 0));
	return found != FAILED;
}

bool queue_read(void *context, uint64_t start, uint8_t *buffer, size_t size,
                struct ftd_error *error)
{
	const struct queue *queue = context;
	size_t page_size = queue->machine.page_size;
	AUTO_FREE uint8_t *spare = NULL;

	for (size_t done = 0, part; done < size; done += part) {
		size_t index = (size_t)((start + done) / page_size);
		size_t offset = (size_t)((start + done) % page_size);

		part = MIN(size - done, page_size - offset);
		if (part < page_size && !spare && !(spare = malloc(page_size)))
			return error_no_memory(error);
		if (!read_page(queue, index, part < page_size ? spare : buffer + done, error))
			return false;
		if (part < page_size)
			memcpy(buffer + done, spare + offset, part);
	}
	return true;
}

void queue_free(void *context)
{
	struct queue *queue = context;

	free(queue->pages.items);
	free(queue->flaws.items);
}
