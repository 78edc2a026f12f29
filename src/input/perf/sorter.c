#include "input/perf/sorter.h"

#include "input/perf/features.h"

#define MAX_HELD_SIZE (16U << 20)
#define ORDER_BITS 20 /* hold an offset in a step */
#define INSERTION_EFFORT 8
#define DEPTH_MASK 0x0f /* of common_preempt_count; the rest counts migrate_disable() */

struct held_item {
	struct perf_item item; /* its offsets count from `bytes` */
	uint32_t size;
	uint8_t bytes[];
};

HOT_INLINE bool precedes(const struct perf_item *a, const struct perf_item *b)
{
	return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static bool has_bytes(const struct perf_item *item)
{
	return item->kind == STEP_SAMPLES || item->kind == STEP_WILD;
}

/* Room for `size` more bytes, or NULL. */
static uint8_t *extend_bytes(struct sorter *sorter, size_t size)
{
	size_t needed = sorter->size + size + READ_SLACK;

	if (needed > sorter->capacity) {
		uint8_t *larger = realloc(sorter->bytes, needed + needed / 4);

		if (!larger) {
			error_no_memory(&sorter->io->error);
			return NULL;
		}
		sorter->bytes = larger;
		sorter->capacity = needed + needed / 4;
	}
	sorter->size += size;
	memset(sorter->bytes + sorter->size, 0, READ_SLACK);
	return sorter->bytes + sorter->size - size;
}

HOT_INLINE struct perf_item *add_item(struct sorter *sorter)
{
	if (LIKELY(sorter->items.count < sorter->items.capacity))
		return &sorter->items.items[sorter->items.count++];
	struct perf_item *item = LIST_ADD(&sorter->items);

	if (!item)
		error_no_memory(&sorter->io->error);
	return item;
}

/* Takes back the item that was given last. */
static bool hold_last(struct sorter *sorter)
{
	const struct perf_item *item = &sorter->items.items[--sorter->items.count];
	uint32_t start = item->stack_size ? item->stack_offset : item->offset;
	uint32_t size = has_bytes(item) ? item->offset + item->size - start : 0;
	struct held_item *held = malloc(sizeof(*held) + size);

	if (!held || !LIST_ADD(&sorter->held)) {
		free(held);
		return error_no_memory(&sorter->io->error);
	}
	held->item = *item;
	held->size = size;
	if (size) {
		memcpy(held->bytes, sorter->bytes + start, size);
		held->item.offset -= start;
		held->item.stack_offset = 0;
	}
	struct held_item **heap = sorter->held.items;
	size_t at = sorter->held.count - 1;

	for (; at && precedes(item, &heap[(at - 1) / 2]->item); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = held;
	sorter->held_size += sizeof(*held) + size;
	return true;
}

static struct held_item *take_earliest(struct sorter *sorter)
{
	struct held_item **heap = sorter->held.items, *earliest = heap[0];
	size_t count = --sorter->held.count, at = 0;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && precedes(&heap[child + 1]->item, &heap[child]->item);
		if (!precedes(&heap[child]->item, &heap[count]->item))
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[count];
	sorter->held_size -= sizeof(*earliest) + earliest->size;
	return earliest;
}

static bool give_held(struct sorter *sorter, uint64_t limit)
{
	while (sorter->held.count && sorter->held.items[0]->item.time < limit) {
		AUTO_FREE struct held_item *held = take_earliest(sorter);
		uint8_t *room = extend_bytes(sorter, held->size);

		if (!room)
			return false;
		memcpy(room, held->bytes, held->size);
		if (held->size) {
			held->item.stack_offset = (uint32_t)(room - sorter->bytes);
			held->item.offset += held->item.stack_offset;
		}
		if (!LIST_PUSH(&sorter->items, &sorter->io->error, held->item))
			return false;
	}
	return true;
}

/*
 * A call chain is a count, then addresses, in parts that each start with a context. The kernel's
 * part becomes a stack trace where it lies: the context and the word before it make room for the
 * header.
 */
static void make_stack(struct sorter *sorter, uint8_t *bytes, uint32_t raw_at,
                       struct perf_chain chain, struct perf_item *item)
{
	const struct survey *survey = &sorter->recording->survey;
	uint32_t long_size = survey->contents->long_size, count = 0;
	bool big_endian = survey->events.big_endian;
	uint8_t *at = bytes + chain.at, *end = at + 8 * (size_t)chain.length;

	while (at < end && load64(at, big_endian) != PERF_CONTEXT_KERNEL)
		at += 8;
	uint8_t *stack = at - 8, *callers = stack + STACK_CALLERS_AT(long_size);

	for (at += 8; at < end && load64(at, big_endian) < PERF_CONTEXT_MAX; at += 8)
		store_uint(callers + (size_t)long_size * count++, long_size, big_endian,
		           load64(at, big_endian));
	if (!count)
		return;
	memset(stack, 0, STACK_CALLERS_AT(long_size));
	memcpy(stack, bytes + raw_at, 8);
	store_uint(stack, 2, big_endian, STACK_ID);
	store_uint(stack + 8, 4, big_endian, count);
	item->stack_offset = (uint32_t)(stack - sorter->bytes);
	item->stack_size = STACK_CALLERS_AT(long_size) + long_size * count;
}

HOT_INLINE void make_item(struct sorter *sorter, const struct plan_step *step, uint32_t at,
                          uint32_t size, const struct perf_sample *sample, struct perf_item *item)
{
	uint8_t *depth = sorter->bytes + at + sample->raw_at + 3;

	*item = (struct perf_item){
		.time = step->kind == STEP_WILD ? step->first : sample->time,
		.order = step->order << ORDER_BITS | at,
		.offset = at + sample->raw_at,
		.size = sample->raw_size,
		.own_time = sample->time,
		.tid = sample->tid,
		.weight = (uint16_t)size,
		.kind = step->kind,
	};

	*depth = (uint8_t)(*depth -
	                   (sample->event->overstates_depth & ((*depth & DEPTH_MASK) != 0)));
	if (UNLIKELY(sample->chain.length))
		make_stack(sorter, sorter->bytes + at, sample->raw_at, sample->chain, item);
}

static bool has_changed(struct sorter *sorter)
{
	return error_set(&sorter->io->error, FTD_ERR_INPUT, "%s changed while it was being read",
	                 sorter->recording->survey.contents->path);
}

HOT_INLINE bool load_samples(struct sorter *sorter, const struct plan_step *step, uint64_t limit,
                             bool big_endian)
{
	const struct recording *recording = sorter->recording;
	const struct perf_events *events = &recording->survey.events;
	const struct raw_file *file = step->file == IN_SPOOL ? &recording->survey.spool.file
	                                                     : &recording->files.items[step->file];
	uint32_t size = (uint32_t)step->size;
	struct perf_record record;
	struct perf_sample sample;

	if (!extend_bytes(sorter, size) ||
	    !raw_read(sorter->io, file, step->position, sorter->bytes, size, size))
		return false;
	for (uint32_t at = 0; at < size; at += record.size) {
		record = perf_record_at(sorter->bytes + at, big_endian);
		if (UNLIKELY(record.size < PERF_HEADER_SIZE || record.size > size - at))
			return has_changed(sorter);
		if (record.type != PERF_RECORD_SAMPLE ||
		    perf_parse_sample(events, record, big_endian, &sample) != SAMPLE_TRACEPOINT ||
		    sample.cpu != sorter->cpu)
			continue;
		struct perf_item *item = add_item(sorter);

		if (!item)
			return false;
		make_item(sorter, step, at, record.size, &sample, item);
		if (UNLIKELY(item->time >= limit) && !hold_last(sorter))
			return false;
	}
	return true;
}

static bool load(struct sorter *sorter, const struct plan_step *step, uint64_t limit)
{
	struct perf_item mark = { .time = step->first,
		                  .order = step->order << ORDER_BITS,
		                  .position = step->position,
		                  .amount = step->size,
		                  .weight = MARK_WEIGHT,
		                  .kind = step->kind,
		                  .damage = step->damage };

	sorter->items.count = sorter->size = 0;
	if (has_bytes(&mark))
		return sorter->recording->survey.events.big_endian
		               ? load_samples(sorter, step, limit, true)
		               : load_samples(sorter, step, limit, false);
	return step->kind == STEP_LIMIT || (LIST_PUSH(&sorter->items, &sorter->io->error, mark) &&
	                                    (mark.time < limit || hold_last(sorter)));
}

static int by_time(const void *a, const void *b)
{
	return precedes(b, a) - precedes(a, b);
}

/* As a rule only a few neighbours are swapped. */
static void sort_items(struct sorter *sorter)
{
	struct perf_item *items = sorter->items.items;
	size_t effort = INSERTION_EFFORT * sorter->items.count;

	for (size_t i = 1; i < sorter->items.count && effort; i++) {
		if (LIKELY(precedes(&items[i - 1], &items[i])))
			continue;
		struct perf_item moved = items[i];
		size_t at = i;

		for (; at && effort && precedes(&moved, &items[at - 1]); at--, effort--)
			items[at] = items[at - 1];
		items[at] = moved;
	}
	if (!effort)
		LIST_SORT(&sorter->items, by_time);
}

bool sorter_take(struct sorter *sorter, const struct plan_step *step)
{
	struct contents *contents = sorter->recording->survey.contents;

	if (!load(sorter, step, step->limit) || !give_held(sorter, step->limit))
		return false;
	if (sorter->held_size > MAX_HELD_SIZE) {
		contents_warn(
			contents,
			"%s: more than the limit of %u MiB of CPU %u's samples overlap in time, so some are out of order",
			contents->path, MAX_HELD_SIZE >> 20, sorter->cpu);
		if (!give_held(sorter, PERF_END_OF_TIME))
			return false;
	}
	sort_items(sorter);
	return true;
}

bool sorter_recall(struct sorter *sorter, const struct plan_step *step, uint64_t limit)
{
	bool ok = step->last < limit || load(sorter, step, limit);

	sorter->items.count = 0;
	return ok;
}

void sorter_clear(struct sorter *sorter)
{
	while (sorter->held.count)
		free(sorter->held.items[--sorter->held.count]);
	sorter->items.count = sorter->held_size = 0;
}

void sorter_free(struct sorter *sorter)
{
	sorter_clear(sorter);
	free(sorter->held.items);
	free(sorter->items.items);
	free(sorter->bytes);
}
