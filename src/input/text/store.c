#include "input/text/store.h"

#include "base/bounds.h"
#include "contents/scratch.h"
#include "ring/search.h"

#define BUFFER_SIZE (1U << 20)
#define WINDOW_SIZE (64U << 10)
#define BATCH_RECORDS 128

bool store_buffer_init(struct store_buffer *buffer)
{
	*buffer = (struct store_buffer){ .items = malloc(BUFFER_SIZE + 2 * READ_SLACK),
		                         .sorted = malloc(BUFFER_SIZE + READ_SLACK),
		                         .capacity = BUFFER_SIZE,
		                         .cpu_sizes = calloc(MAX_CPUS, sizeof(uint32_t)) };
	return buffer->items && buffer->sorted && buffer->cpu_sizes;
}

void store_buffer_free(struct store_buffer *buffer)
{
	free(buffer->items);
	free(buffer->sorted);
	free(buffer->cpu_sizes);
	free(buffer->cpus.items);
}

void store_free(void *object)
{
	struct store *store = object;

	for (size_t i = 0; store->cpus && i < MAX_CPUS; i++)
		free(store->cpus[i].blocks.items);
	free(store->cpus);
	*store = (struct store){ .file = store->file };
	store->file.size = 0;
}

static uint32_t item_size(struct item item)
{
	return (uint32_t)sizeof(item) + (item.has_comm ? COMM_SIZE : 0) + item.size;
}

static struct item item_at(const uint8_t *at)
{
	struct item item;

	memcpy(&item, at, sizeof(item));
	return item;
}

void store_buffer_add(struct store_buffer *buffer, struct item item)
{
	if (UNLIKELY(!buffer->cpu_sizes[item.cpu]) && !LIST_PUSH(&buffer->cpus, NULL, item.cpu)) {
		buffer->out_of_memory = true;
		return;
	}
	item.breaks = (uint16_t)buffer->breaks;
	buffer->counted_breaks = buffer->breaks;
	memcpy(buffer->items + buffer->size, &item, sizeof(item));
	buffer->size += item_size(item);
	buffer->cpu_sizes[item.cpu] += item_size(item);
}

/* Each CPU's size becomes the end of its block. */
void store_buffer_sort(struct store_buffer *buffer)
{
	uint32_t start = 0;

	for (size_t i = 0; i < buffer->cpus.count; i++) {
		uint32_t *size = &buffer->cpu_sizes[buffer->cpus.items[i]], end = start + *size;

		*size = start;
		start = end;
	}
	for (size_t at = 0; at < buffer->size;) {
		struct item item = item_at(buffer->items + at);

		memcpy(buffer->sorted + buffer->cpu_sizes[item.cpu], buffer->items + at,
		       item_size(item));
		buffer->cpu_sizes[item.cpu] += item_size(item);
		at += item_size(item);
	}
}

uint64_t store_place(struct store *store, struct store_buffer *buffer)
{
	uint64_t offset = store->file.size;
	uint32_t start = 0;

	for (size_t i = 0; i < buffer->cpus.count; i++) {
		struct store_cpu *cpu = &store->cpus[buffer->cpus.items[i]];
		uint32_t *end = &buffer->cpu_sizes[buffer->cpus.items[i]];
		struct store_block block = { offset + start, store->breaks, *end - start,
			                     store->epoch };

		buffer->out_of_memory |= !LIST_PUSH(&cpu->blocks, NULL, block);
		cpu->store = store;
		cpu->size += block.size;
		start = *end;
		*end = 0;
	}
	if (buffer->size)
		store->counted_breaks = store->breaks + buffer->counted_breaks;
	store->breaks += buffer->breaks;
	store->file.size += buffer->size;
	buffer->cpus.count = buffer->breaks = 0;
	return offset;
}

bool store_write(struct raw_file file, struct store_buffer *buffer, uint64_t offset,
                 struct ftd_error *error)
{
	struct view bytes = { (const char *)buffer->sorted, buffer->size };

	buffer->size = 0;
	if (buffer->out_of_memory)
		return error_no_memory(error);
	return scratch_write(&file, offset, bytes, error);
}

/* What a bookmark holds. */
struct store_place {
	uint64_t offset; /* among the CPU's bytes */
	uint32_t block, in_block;
	uint64_t breaks, time; /* of the item before */
	char comm[COMM_SIZE];
};

struct store_source {
	struct source source;
	struct store_place at;
	uint8_t *window;
	size_t capacity;
	uint64_t window_start, window_end; /* in the file */
	struct entry entries[BATCH_RECORDS];
	char comms[BATCH_RECORDS][COMM_SIZE];
};

_Static_assert(sizeof(struct store_place) == sizeof(struct bookmark), "a place is a bookmark");

static void close_source(struct source *source)
{
	free(((struct store_source *)source)->window);
}

/* The item at that place in the file, if the window has all of it. */
HOT_INLINE const uint8_t *in_window(const struct store_source *source, uint64_t offset)
{
	if (offset < source->window_start || offset + sizeof(struct item) > source->window_end)
		return NULL;
	const uint8_t *at = source->window + (offset - source->window_start);

	return offset + item_size(item_at(at)) <= source->window_end ? at : NULL;
}

static bool fill_window(struct store_source *source, const struct store *store,
                        const struct store_block *block)
{
	uint64_t offset = block->offset + source->at.in_block;
	size_t size = MIN(block->size - source->at.in_block, WINDOW_SIZE);

	if (in_window(source, offset))
		return true;
	source->window_start = source->window_end = offset;
	if (size > source->capacity) {
		free(source->window);
		source->window = calloc(1, size + READ_SLACK);
		source->capacity = source->window ? size : 0;
	}
	if (!source->window)
		return error_no_memory(&source->source.io->error);
	source->window_end +=
		raw_read(source->source.io, &store->file, offset, source->window, size, size);
	return in_window(source, offset);
}

/* Adds an item to the batch. False if it must start the next. */
HOT_INLINE bool take_item(struct store_source *source, const struct store_block *block,
                          const uint8_t *bytes, struct batch *batch)
{
	struct store_place *at = &source->at;
	struct item item = item_at(bytes);
	const uint8_t *data = bytes + sizeof(item);

	if (UNLIKELY(block->breaks + item.breaks != at->breaks) && item.kind != ITEM_DAMAGE) {
		batch->flaw.damage = DAMAGE_GAP;
		at->breaks = block->breaks + item.breaks;
		return false;
	}
	if (LIKELY(item.kind == ITEM_RECORD)) {
		/* A new run of the clock is only seen between batches. */
		if (UNLIKELY(item.time < at->time && at->time - item.time > MAX_STEP_BACK) &&
		    batch->count)
			return false;
		if (item.has_comm)
			memcpy(at->comm, data + item.size, COMM_SIZE);
		memcpy(source->comms[batch->count], at->comm, COMM_SIZE);
		source->entries[batch->count++] =
			(struct entry){ item.time, (uint32_t)(data - batch->bytes), item.size };
		at->time = item.time;
	} else if (item.kind == ITEM_LOSS) {
		/* At the start, it gives the count of the loss that the header showed. */
		if (batch->count || (batch->has_loss && at->offset))
			return false;
		batch->has_loss = true;
		batch->lost = load64(data, false);
	} else {
		memcpy(&batch->flaw, data, sizeof(batch->flaw));
		at->breaks = block->breaks + item.breaks;
	}
	batch->time = MAX(item.time, at->time);
	at->in_block += item_size(item);
	at->offset += item_size(item);
	return true;
}

static bool next_batch(struct source *opaque, struct batch *batch)
{
	struct store_source *source = (struct store_source *)opaque;
	const struct store_cpu *cpu = opaque->cpu->origin;
	const struct store *store = cpu->store;
	struct store_place *at = &source->at;

	*batch = (struct batch){ .offset = at->offset,
		                 .time = at->time,
		                 .entries = source->entries,
		                 .comms = (const char(*)[COMM_SIZE])source->comms };
	if (at->block == cpu->blocks.count) {
		batch->flaw.damage = at->breaks == store->counted_breaks ? 0 : DAMAGE_GAP;
		at->breaks = store->counted_breaks;
		return batch->flaw.damage;
	}
	const struct store_block *block = &cpu->blocks.items[at->block];

	if (!fill_window(source, store, block))
		return false;
	batch->has_loss = !at->offset && !at->breaks && cpu->starts_with_loss;
	batch->lost = FTD_LOST_UNCOUNTED;
	batch->has_epoch = store->epoch;
	batch->epoch = block->epoch;
	batch->bytes = in_window(source, block->offset + at->in_block);
	for (const uint8_t *item = batch->bytes; item && take_item(source, block, item, batch) &&
	                                         !batch->flaw.damage &&
	                                         batch->count < BATCH_RECORDS;)
		item = in_window(source, block->offset + at->in_block);
	batch->size = at->offset - batch->offset;
	if (at->in_block == block->size) {
		at->block++;
		at->in_block = 0;
	}
	return true;
}

static struct bookmark tell(const struct source *source)
{
	struct bookmark bookmark;

	memcpy(&bookmark, &((const struct store_source *)source)->at, sizeof(bookmark));
	return bookmark;
}

static void resume(struct source *source, const struct bookmark *bookmark)
{
	memcpy(&((struct store_source *)source)->at, bookmark, sizeof(*bookmark));
}

const struct source_kind store_source_kind = { .size = sizeof(struct store_source),

	                                       .close = close_source,
	                                       .next = next_batch,
	                                       .tell = tell,
	                                       .resume = resume };
