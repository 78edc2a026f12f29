#include "input/text/store.h"

#include "contents/scratch.h"
#include "input/text/scan.h"
#include "ring/ring.h"

#define BLOCK_SIZE (15U << 10) /* one ends at the first item past this */
#define BATCH_RECORDS 128

/* Then any name, and then `size` bytes. */
struct __attribute__((packed)) item {
	uint64_t time;
	uint32_t breaks; /* in its part */
	uint16_t size;
	uint8_t kind;
};

void store_free(void *object)
{
	struct store *store = object;

	FOR_EACH(struct store_cpu, cpu, &store->cpus) {
		free(cpu->blocks.items);
		free(cpu->open.items);
	}
	map_free(&store->cpus);
	free(store->bytes.items);
	*store = (struct store){ .file = store->file };
	store->file.size = 0;
}

/* The block's offset and epoch count from the part's start. */
static void close_block(struct store *part, struct store_cpu *cpu)
{
	struct store_block block = { part->bytes.count, (uint32_t)cpu->open.count, 0, part->epoch };

	if (block.size && LIST_PUSH(&cpu->blocks, part->error, block))
		bytes_append(&part->bytes, cpu->open.items, block.size, part->error);
	cpu->open.count = 0;
	cpu->last_time = MAX(cpu->last_time, cpu->time);
	cpu->comm[COMM_SIZE - 1] = 1; /* no name ends so, and thus the next record brings its own */
}

void store_close_blocks(struct store *part)
{
	FOR_EACH(struct store_cpu, cpu, &part->cpus)
		close_block(part, cpu);
}

uint8_t *store_add(struct store *part, uint16_t number, enum item_kind kind, uint64_t time,
                   size_t size, const char *comm)
{
	struct store_cpu *cpu = map_find(&part->cpus, number, sizeof(*cpu));

	if (UNLIKELY(!cpu || cpu->open.count > BLOCK_SIZE)) {
		cpu = map_add(&part->cpus, number, sizeof(*cpu));
		if (!allocated(cpu, part->error))
			return NULL;
		close_block(part, cpu);
	}
	if (!LIST_RESERVE(&cpu->open, part->error,
	                  sizeof(struct item) + COMM_SIZE + size + READ_SLACK))
		return NULL;
	uint8_t *start = cpu->open.items + cpu->open.count, *bytes = start + sizeof(struct item);
	bool is_named = false;

	/* Tasks change too freely for a branch. */
	if (LIKELY(comm)) {
		is_named = !same_bytes(cpu->comm, comm, COMM_SIZE);
		memcpy(cpu->comm, comm, COMM_SIZE);
		memcpy(bytes, comm, COMM_SIZE);
		cpu->records++;
		cpu->time = time;
	}
	*(struct item *)start =
		(struct item){ time, part->breaks, (uint16_t)size, (uint8_t)(kind + is_named) };
	bytes += (size_t)is_named * COMM_SIZE;
	cpu->open.count = (size_t)(bytes + size - cpu->open.items);
	part->counted_breaks = part->breaks;
	part->largest = MAX(part->largest, size);
	return bytes;
}

struct raw_file store_place(struct store *store, struct store *part)
{
	struct raw_file before = store->file;

	FOR_EACH(struct store_cpu, own, &part->cpus) {
		struct store_cpu *cpu = map_add(&store->cpus, own->key, sizeof(*cpu));

		if (!allocated(cpu, part->error) ||
		    !LIST_RESERVE(&cpu->blocks, part->error, own->blocks.count))
			break;
		FOR_EACH(struct store_block, block, &own->blocks) {
			block->offset += store->file.size;
			block->breaks = store->breaks;
			block->epoch += store->epoch;
			cpu->blocks.items[cpu->blocks.count++] = *block;
			cpu->size += block->size;
			store->counted_breaks = store->breaks + part->counted_breaks;
		}
		cpu->records += own->records;
		cpu->last_time = MAX(cpu->last_time, own->last_time);
		own->records = own->blocks.count = 0;
	}
	store->largest = MAX(store->largest, part->largest);
	store->breaks += part->breaks;
	store->epoch += part->epoch;
	store->file.size += part->bytes.count;
	return before;
}

void store_write(struct raw_file file, struct store *part)
{
	struct view bytes = { (const char *)part->bytes.items, part->bytes.count };

	scratch_write(&file, file.size, bytes, part->error);
	part->bytes.count = part->breaks = part->epoch = 0;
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
	} else if (batch->count || (item->kind == ITEM_LOSS && batch->has_loss && at->offset)) {
		return false; /* but a loss at the start counts the one that the header showed */
	} else if (item->kind != ITEM_LOSS) {
		take_records(source, batch);
		return true;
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
		const struct store_block *block = &cpu->blocks.items[at->block];

		if (source->held != block &&
		    (!LIST_RESERVE(&source->bytes, &opaque->io->error, block->size + READ_SLACK) ||
		     !raw_read(opaque->io, &store->file, block->offset, source->bytes.items,
		               block->size, block->size)))
			return false;
		source->held = block;
		has_room = take_items(source, batch);
		/* A loss that ends a block goes with the records of the next. */
		if (at->item == block->size) {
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
