#include "input/text/store.h"

#include "contents/scratch.h"
#include "input/text/scan.h"
#include "ring/search.h"

#define BLOCK_SIZE (31U << 10) /* one ends at the first item past this */
#define BATCH_RECORDS 128

void store_free(void *object)
{
	struct store *store = object;

	for (size_t i = 0; i < store->cpus.count; i++)
		free(((struct store_cpu *)store->cpus.items)[i].blocks.items);
	map_free(&store->cpus);
	*store = (struct store){ .file = store->file };
	store->file.size = 0;
}

/* Copies the items that one block takes off a chain. Returns where they end. */
static uint8_t *pack_block(struct chain *chain, uint8_t *start)
{
	const struct chained_item *from = chain->first;
	const char *comm = NULL;
	uint8_t *to = start;

	for (; from && to < start + BLOCK_SIZE; from = from->next) {
		struct item *item = (struct item *)to;
		size_t size = sizeof(*item) + from->item.size;

		copy_padded(to, &from->item, size);
		to += size;
		if (UNLIKELY(from->item.kind != ITEM_RECORD))
			continue;
		/* Tasks change too freely for a branch. */
		bool is_named = !comm || vector_bits(load_vector(comm) != load_vector(from->comm));

		comm = from->comm;
		memcpy(to, comm, COMM_SIZE);
		to += (size_t)is_named * COMM_SIZE;
		item->kind = is_named ? ITEM_NAMED_RECORD : ITEM_RECORD;
	}
	chain->first = (struct chained_item *)from;
	return to;
}

void store_buffer_pack(struct store_buffer *buffer, struct ftd_error *error)
{
	buffer->size = 0;
	for (size_t i = 0; i < buffer->cpu_count; i++) {
		for (struct chain *chain = &buffer->chains[buffer->cpus[i]]; chain->first;) {
			uint8_t *start = buffer->packed + buffer->size;
			struct store_block block = { .offset = buffer->size,
				                     .cpu = buffer->cpus[i] };

			block.size = (uint32_t)(pack_block(chain, start) - start);
			buffer->size += block.size;
			(void)LIST_PUSH(&buffer->blocks, error, block);
		}
	}
	buffer->cpu_count = 0;
}

struct raw_file store_place(struct store *store, struct store_buffer *buffer,
                            struct ftd_error *error)
{
	struct raw_file before = store->file;

	for (size_t i = 0; i < buffer->blocks.count; i++) {
		struct store_block block = buffer->blocks.items[i];
		struct store_cpu *cpu = map_add(&store->cpus, block.cpu, sizeof(*cpu));

		block.offset += store->file.size;
		block.breaks = store->breaks;
		block.epoch = store->epoch;
		if (!cpu)
			error_no_memory(error);
		else if (LIST_PUSH(&cpu->blocks, error, block))
			cpu->size += block.size;
	}
	if (buffer->size)
		store->counted_breaks = store->breaks + buffer->counted_breaks;
	store->breaks += buffer->breaks;
	store->file.size += buffer->size;
	return before;
}

void store_write(struct raw_file file, struct store_buffer *buffer, struct ftd_error *error)
{
	scratch_write(&file, file.size, (struct view){ (const char *)buffer->packed, buffer->size },
	              error);
	buffer->blocks.count = buffer->size = buffer->breaks = 0;
}

/* What a bookmark holds. */
struct store_place {
	uint64_t offset; /* among the CPU's bytes */
	uint64_t block;
	uint64_t item, comm;   /* offsets in the block */
	uint64_t breaks, time; /* of the item before */
};

_Static_assert(sizeof(struct store_place) == sizeof(struct bookmark), "a place is a bookmark");

struct store_source {
	struct source source;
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

/* Adds an item of the held block to the batch. False if it must start the next. */
HOT_INLINE bool take_item(struct store_source *source, struct store_place *at, struct batch *batch)
{
	const uint8_t *bytes = source->bytes.items;
	const struct item item = *(const struct item *)(bytes + at->item);
	uint32_t breaks = source->held->breaks + item.breaks;
	size_t data = at->item + sizeof(item), end = data + item.size;

	if (UNLIKELY(breaks != at->breaks) && item.kind != ITEM_DAMAGE) {
		batch->flaw.damage = DAMAGE_GAP;
		at->breaks = breaks;
		return false;
	}
	if (LIKELY(item.kind <= ITEM_NAMED_RECORD)) {
		/* A new run of the clock is only seen between batches. */
		if (UNLIKELY(item.time < at->time && at->time - item.time > MAX_STEP_BACK) &&
		    batch->count)
			return false;
		at->comm = item.kind == ITEM_NAMED_RECORD ? end : at->comm;
		end += (size_t)(item.kind == ITEM_NAMED_RECORD) * COMM_SIZE;
		memcpy(source->comms[batch->count], bytes + at->comm, COMM_SIZE);
		source->entries[batch->count++] =
			(struct entry){ item.time, (uint32_t)(bytes + data - batch->bytes),
			                item.size };
		at->time = item.time;
	} else if (item.kind == ITEM_LOSS) {
		/* At the start, it gives the count of the loss that the header showed. */
		if (batch->count || (batch->has_loss && at->offset))
			return false;
		batch->has_loss = true;
		batch->lost = load64(bytes + data, false);
	} else {
		memcpy(&batch->flaw, bytes + data, sizeof(batch->flaw));
		at->breaks = breaks;
	}
	batch->time = MAX(item.time, at->time);
	at->offset += end - at->item;
	at->item = end;
	return item.kind != ITEM_DAMAGE && batch->count < BATCH_RECORDS;
}

static bool next_batch(struct source *opaque, struct batch *out)
{
	struct store_source *source = (struct store_source *)opaque;
	const struct store_cpu *cpu = opaque->cpu->origin;
	const struct store *store = cpu->store;
	struct store_place at;

	memcpy(&at, &opaque->place, sizeof(at));
	struct batch batch = { .offset = at.offset,
		               .time = at.time,
		               .has_loss = !at.offset && !at.breaks && store->starts_with_loss,
		               .lost = FTD_LOST_UNCOUNTED,
		               .entries = source->entries,
		               .comms = (const char(*)[COMM_SIZE])source->comms };
	bool has_room = true;

	if (at.block == cpu->blocks.count) {
		if (at.breaks == store->counted_breaks)
			return false;
		batch.flaw.damage = DAMAGE_GAP;
		at.breaks = store->counted_breaks;
	}
	/* A loss that ends a block goes with the records of the next. */
	while (has_room && !batch.count && at.block < cpu->blocks.count) {
		const struct store_block *block = &cpu->blocks.items[at.block];

		if (!hold_block(source, store, block))
			return false;
		batch.bytes = source->bytes.items + at.item;
		batch.has_epoch = store->epoch;
		if (at.offset == batch.offset)
			batch.epoch = block->epoch;
		while (has_room && at.item < block->size)
			has_room = take_item(source, &at, &batch);
		if (at.item == block->size) {
			at.block++;
			at.item = 0;
		}
	}
	batch.size = at.offset - batch.offset;
	*out = batch;
	memcpy(&opaque->place, &at, sizeof(at));
	return true;
}

const struct source_kind store_source_kind = { .size = sizeof(struct store_source),
	                                       .next = next_batch,
	                                       .close = close_source };
