#include "input/text/store.h"

#include "contents/scratch.h"
#include "input/text/scan.h"
#include "ring/ring.h"

#define BLOCK_SIZE (15U << 10) /* one ends at the first item past this */
#define BATCH_RECORDS 128

/* Then any name, and then `size` bytes. */
struct __attribute__((packed)) item {
	uint64_t time;
	uint32_t breaks; /* in its buffer */
	uint16_t size;
	uint8_t kind;
};

/* A block in a buffer, where its offset and epoch count from the buffer's start. */
struct new_block {
	struct store_block block;
	uint16_t cpu, records;
	uint64_t last_time; /* of those */
};

struct open_block {
	uint64_t key; /* its CPU */
	struct new_block so_far;
	byte_list bytes;
	char comm[COMM_SIZE]; /* of its last record */
};

void store_free(void *object)
{
	struct store *store = object;

	for (size_t i = 0; i < store->cpus.count; i++)
		free(((struct store_cpu *)store->cpus.items)[i].blocks.items);
	map_free(&store->cpus);
	*store = (struct store){ .file = store->file };
	store->file.size = 0;
}

void store_buffer_free(struct store_buffer *buffer)
{
	for (size_t i = 0; i < buffer->open_blocks.count; i++)
		free(((struct open_block *)buffer->open_blocks.items)[i].bytes.items);
	map_free(&buffer->open_blocks);
	free(buffer->blocks.items);
	free(buffer->bytes.items);
}

static void close_block(struct store_buffer *buffer, struct open_block *open)
{
	open->so_far.block = (struct store_block){ buffer->bytes.count, (uint32_t)open->bytes.count,
		                                   0, buffer->epoch };
	open->so_far.cpu = (uint16_t)open->key;
	if (open->bytes.count && LIST_PUSH(&buffer->blocks, buffer->error, open->so_far))
		bytes_append(&buffer->bytes, open->bytes.items, open->bytes.count, buffer->error);
	open->bytes.count = open->so_far.records = 0;
}

void store_buffer_close(struct store_buffer *buffer)
{
	for (size_t i = 0; i < buffer->open_blocks.count; i++)
		close_block(buffer, (struct open_block *)buffer->open_blocks.items + i);
}

uint8_t *store_buffer_add(struct store_buffer *buffer, uint16_t cpu, enum item_kind kind,
                          uint64_t time, size_t size, const char *comm)
{
	struct open_block *open = map_find(&buffer->open_blocks, cpu, sizeof(*open));

	if (UNLIKELY(!open) && !(open = map_add(&buffer->open_blocks, cpu, sizeof(*open)))) {
		error_no_memory(buffer->error);
		return NULL;
	}
	if (UNLIKELY(open->bytes.count > BLOCK_SIZE))
		close_block(buffer, open);
	if (!LIST_RESERVE(&open->bytes, buffer->error,
	                  sizeof(struct item) + COMM_SIZE + size + READ_SLACK))
		return NULL;
	uint8_t *start = open->bytes.items + open->bytes.count;
	uint8_t *bytes = start + sizeof(struct item);
	bool is_named = false;

	/* Tasks change too freely for a branch. */
	if (LIKELY(comm)) {
		is_named = !open->so_far.records | !same_bytes(open->comm, comm, COMM_SIZE);
		memcpy(open->comm, comm, COMM_SIZE);
		memcpy(bytes, comm, COMM_SIZE);
		open->so_far.records++;
		open->so_far.last_time = time;
	}
	*(struct item *)start =
		(struct item){ time, buffer->breaks, (uint16_t)size, (uint8_t)(kind + is_named) };
	bytes += (size_t)is_named * COMM_SIZE;
	open->bytes.count = (size_t)(bytes + size - open->bytes.items);
	buffer->counted_breaks = buffer->breaks;
	buffer->largest = MAX(buffer->largest, size);
	return bytes;
}

struct raw_file store_place(struct store *store, struct store_buffer *buffer)
{
	struct raw_file before = store->file;

	for (size_t i = 0; i < buffer->blocks.count; i++) {
		const struct new_block *new = &buffer->blocks.items[i];
		struct store_block block = new->block;
		struct store_cpu *cpu = map_add(&store->cpus, new->cpu, sizeof(*cpu));

		block.offset += store->file.size;
		block.breaks = store->breaks;
		block.epoch += store->epoch;
		if (!cpu || !LIST_PUSH(&cpu->blocks, NULL, block)) {
			error_no_memory(buffer->error);
			break;
		}
		cpu->size += block.size;
		cpu->records += new->records;
		cpu->last_time = MAX(cpu->last_time, new->last_time);
		store->counted_breaks = store->breaks + buffer->counted_breaks;
	}
	store->largest = MAX(store->largest, buffer->largest);
	store->breaks += buffer->breaks;
	store->epoch += buffer->epoch;
	store->file.size += buffer->bytes.count;
	return before;
}

void store_write(struct raw_file file, struct store_buffer *buffer)
{
	struct view bytes = { (const char *)buffer->bytes.items, buffer->bytes.count };

	scratch_write(&file, file.size, bytes, buffer->error);
	buffer->blocks.count = buffer->bytes.count = buffer->breaks = buffer->epoch = 0;
}

/* What a bookmark holds. */
struct store_place {
	uint64_t offset; /* among the CPU's bytes */
	size_t block;
	uint32_t item, comm; /* offsets in the block */
	uint32_t breaks;     /* before the last item */
	uint64_t time;       /* of the last record */
};

_Static_assert(sizeof(struct store_place) <= sizeof(struct bookmark), "a place is a bookmark");

struct store_source {
	struct source source;
	struct store_place at; /* a copy of its place, while it makes a batch */
	const struct store_block *held;
	byte_list bytes; /* of that block */
	struct entry entries[BATCH_RECORDS];
	char comms[BATCH_RECORDS][COMM_SIZE];
};

static void close_source(struct source *source)
{
	free(((struct store_source *)source)->bytes.items);
}

static bool hold_block(struct store_source *source, const struct store *store,
                       const struct store_block *block)
{
	struct raw_io *io = source->source.io;

	if (source->held != block &&
	    LIST_RESERVE(&source->bytes, &io->error, block->size + READ_SLACK) &&
	    raw_read(io, &store->file, block->offset, source->bytes.items, block->size,
	             block->size))
		source->held = block;
	return source->held == block;
}

/* Adds the held block's next records to the batch, up to a mark or a break. */
static void take_records(struct store_source *source, struct batch *batch)
{
	struct store_place at = source->at;
	const uint8_t *bytes = source->bytes.items;
	uint32_t count = 0, size = source->held->size, breaks = at.breaks - source->held->breaks;

	batch->bytes = bytes + at.item;
	while (count < BATCH_RECORDS && at.item < size) {
		const struct item item = *(const struct item *)(bytes + at.item);
		uint32_t name_size = (item.kind == ITEM_NAMED_RECORD) * COMM_SIZE;

		/* A new run of the clock is only seen between batches. */
		if (item.kind > ITEM_NAMED_RECORD || item.breaks != breaks ||
		    (UNLIKELY(item.time < at.time) && at.time - item.time > MAX_STEP_BACK && count))
			break;
		at.item += sizeof(item);
		at.comm = name_size ? at.item : at.comm;
		at.item += name_size;
		memcpy(source->comms[count], bytes + at.comm, COMM_SIZE);
		source->entries[count++] =
			(struct entry){ item.time, at.item - source->at.item, item.size };
		at.item += item.size;
		at.time = item.time;
	}
	at.offset += at.item - source->at.item;
	batch->count = count;
	batch->time = count ? at.time : batch->time;
	source->at = at;
}

/* Adds the next item or items to the batch. False once it can take no more. */
static bool take_items(struct store_source *source, struct batch *batch)
{
	struct store_place *at = &source->at;
	const struct item *item = (const struct item *)(source->bytes.items + at->item);
	uint32_t breaks = source->held->breaks + item->breaks;

	if (item->kind == ITEM_DAMAGE) {
		memcpy(&batch->flaw, item + 1, sizeof(batch->flaw));
	} else if (breaks != at->breaks) {
		batch->flaw.damage = DAMAGE_GAP;
		at->breaks = breaks;
		return false;
	} else if (batch->count) {
		return false;
	} else if (item->kind != ITEM_LOSS) {
		take_records(source, batch);
		return true;
	} else if (batch->has_loss && at->offset) {
		return false; /* at the start, it counts the loss that the header showed */
	} else {
		batch->has_loss = true;
		memcpy(&batch->lost, item + 1, sizeof(batch->lost));
	}
	batch->time = MAX(item->time, at->time);
	at->breaks = breaks;
	at->offset += sizeof(*item) + item->size;
	at->item += (uint32_t)sizeof(*item) + item->size;
	return !batch->flaw.damage;
}

static bool next_batch(struct source *opaque, struct batch *batch)
{
	struct store_source *source = (struct store_source *)opaque;
	const struct store_cpu *cpu = opaque->cpu->origin;
	const struct store *store = cpu->store;
	struct store_place *at = &source->at;

	memcpy(at, &opaque->place, sizeof(*at));
	*batch = (struct batch){ .offset = at->offset,
		                 .time = at->time,
		                 .has_loss = !at->offset && !at->breaks && store->starts_with_loss,
		                 .lost = FTD_LOST_UNCOUNTED,
		                 .entries = source->entries,
		                 .comms = (const char(*)[COMM_SIZE])source->comms };
	if (at->block == cpu->blocks.count) {
		batch->flaw.damage = at->breaks == store->counted_breaks ? 0 : DAMAGE_GAP;
		at->breaks = store->counted_breaks;
	} else {
		batch->has_epoch = store->epoch;
		batch->epoch = cpu->blocks.items[at->block].epoch;
	}
	for (bool has_room = true; has_room && at->block < cpu->blocks.count;) {
		if (!hold_block(source, store, &cpu->blocks.items[at->block]))
			return false;
		has_room = take_items(source, batch);
		/* A loss that ends a block goes with the records of the next. */
		if (at->item == source->held->size) {
			at->block++;
			at->item = 0;
			has_room &= !batch->count;
		}
	}
	batch->size = at->offset - batch->offset;
	memcpy(&opaque->place, at, sizeof(*at));
	return batch->size || batch->flaw.damage;
}

const struct source_kind store_source_kind = { .size = sizeof(struct store_source),
	                                       .next = next_batch,
	                                       .close = close_source };
