/*
 * One CPU's samples as a source of records. It follows the CPU's plan: it loads a step, gives
 * what lies before the step's limit in order of time, and holds the rest back. Samples become the
 * records that ftrace would have written.
 */
#include "input/perf/recording.h"

#define MAX_HELD_SIZE (16U << 20)
#define ORDER_BITS 20 /* hold an offset in a step */
#define INSERTION_EFFORT 8
#define DEPTH_MASK 0x0f /* of common_preempt_count; the rest counts migrate_disable() */

/* A sample, a loss or a flaw. */
struct item {
	uint64_t time, order;
	uint64_t own_time; /* which differs if it is wild */
	uint32_t start; /* of its bytes: a loss's or a flaw's step, or a stack trace and a record */
	int32_t tid;
	uint16_t stack_size, record_at, record_size;
	uint16_t weight; /* what it counts for among its CPU's bytes */
	enum step_kind kind;
};

struct pool {
	LIST(struct item) items;
	byte_list bytes;
};

/* A place in the plan. */
struct progress {
	uint64_t steps; /* that have been taken */
	uint64_t since; /* nothing that is held back came from a step before this one */
};

typedef char comm_name[COMM_SIZE];

struct perf_source {
	struct source base;
	struct pool ready, held;
	struct progress before, after; /* the steps that made the ready items */
	size_t next;                   /* among those items */
	uint64_t offset;               /* of the next batch */
	bool was_pending;              /* its last batch */
	uint64_t horizon;              /* of its last pending batch */
	LIST(struct entry) entries;
	LIST(comm_name) comms;
};

static void pool_free(struct pool *pool)
{
	free(pool->items.items);
	free(pool->bytes.items);
}

static size_t pool_size(const struct pool *pool)
{
	return pool->bytes.count + pool->items.count * sizeof(struct item);
}

static void pool_copy(struct pool *to, const struct pool *from, struct item item,
                      struct ftd_error *error)
{
	const uint8_t *bytes = from->bytes.items + item.start;

	item.start = (uint32_t)to->bytes.count;
	if (bytes_append(&to->bytes, bytes, item.record_at + item.record_size, error))
		LIST_PUSH(&to->items, error, item);
}

static void close_source(struct source *base)
{
	struct perf_source *source = (struct perf_source *)base;

	pool_free(&source->ready);
	pool_free(&source->held);
	free(source->entries.items);
	free(source->comms.items);
}

HOT_INLINE bool precedes(const struct item *a, const struct item *b)
{
	return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static int by_time(const void *a, const void *b)
{
	return precedes(b, a) - precedes(a, b);
}

/* As a rule only a few neighbours are swapped. */
static void sort_items(struct pool *pool)
{
	struct item *items = pool->items.items;
	size_t effort = INSERTION_EFFORT * pool->items.count;

	for (size_t i = 1; i < pool->items.count && effort; i++) {
		if (LIKELY(precedes(&items[i - 1], &items[i])))
			continue;
		struct item moved = items[i];
		size_t at = i;

		for (; at && effort && precedes(&moved, &items[at - 1]); at--, effort--)
			items[at] = items[at - 1];
		items[at] = moved;
	}
	if (!effort)
		LIST_SORT(&pool->items, by_time);
}

/*
 * A call chain is a count, then addresses, in parts that each start with a context. The kernel's
 * part becomes a stack trace where it lies: the context and the word before it make room for the
 * header.
 */
static void make_stack(const struct recording *recording, uint8_t *at, uint8_t *raw,
                       struct item *item)
{
	uint32_t long_size = recording->contents->long_size, count = 0;
	bool big_endian = recording->events.big_endian;
	const uint8_t *end = raw - 4;

	for (at += 8; at < end && load64(at, big_endian) != PERF_CONTEXT_KERNEL;)
		at += 8;
	uint8_t *stack = at - 8, *callers = stack + STACK_CALLERS_AT(long_size);

	for (at += 8; at < end && load64(at, big_endian) < PERF_CONTEXT_MAX; at += 8)
		store_uint(callers + (size_t)long_size * count++, long_size, big_endian,
		           load64(at, big_endian));
	if (!count)
		return;
	memset(stack, 0, STACK_CALLERS_AT(long_size));
	memcpy(stack, raw, COMMON_FIELDS_SIZE);
	store_uint(stack, 2, big_endian, STACK_ID);
	store_uint(stack + 8, 4, big_endian, count);
	item->stack_size = (uint16_t)(STACK_CALLERS_AT(long_size) + long_size * count);
	item->record_at = (uint16_t)(raw - stack);
	item->start -= item->record_at;
}

HOT_INLINE bool load_samples(struct perf_source *source, const struct plan_step *step,
                             bool big_endian)
{
	const struct recording *recording = source->base.cpu->origin;
	const struct perf_events *events = &recording->events;
	const struct raw_file *file = step->file == IN_SPOOL ? &recording->plan.spool
	                                                     : &recording->files.items[step->file];
	struct ftd_error *error = &source->base.io->error;
	struct pool *pool = &source->ready;
	uint32_t size = (uint32_t)step->size;
	struct perf_record record;
	struct perf_sample sample;

	if (!LIST_RESERVE(&pool->bytes, error, size + READ_SLACK) ||
	    !raw_read(source->base.io, file, step->position, pool->bytes.items, size, size))
		return false;
	pool->bytes.count = size;
	for (uint32_t at = 0; at < size; at += record.size) {
		uint8_t *bytes = pool->bytes.items + at;

		record = perf_record_at(bytes, big_endian);
		if (UNLIKELY(record.size < PERF_HEADER_SIZE || record.size > size - at))
			return error_set(error, FTD_ERR_INPUT, "%s changed while it was being read",
			                 recording->contents->path);
		if (record.type != PERF_RECORD_SAMPLE ||
		    perf_parse_sample(events, record, big_endian, &sample) != SAMPLE_TRACEPOINT ||
		    sample.cpu != source->base.cpu->about.number)
			continue;
		if (UNLIKELY(!LIST_RESERVE(&pool->items, error, 1)))
			return false;
		struct item *item = &pool->items.items[pool->items.count++];
		uint8_t *raw = bytes + sample.raw_at;

		*item = (struct item){
			.time = step->kind == STEP_WILD ? step->first : sample.time,
			.order = step->order << ORDER_BITS | at,
			.own_time = sample.time,
			.start = at + sample.raw_at,
			.tid = sample.tid,
			.record_size = (uint16_t)sample.raw_size,
			.weight = (uint16_t)record.size,
			.kind = step->kind,
		};
		raw[3] = (uint8_t)(raw[3] -
		                   (sample.event->overstates_depth & ((raw[3] & DEPTH_MASK) != 0)));
		if (UNLIKELY(sample.event->sample_type & PERF_SAMPLE_CALLCHAIN))
			make_stack(recording, bytes + perf_find_chain(events, record, sample.event),
			           raw, item);
	}
	return true;
}

/* Makes a step's items the ready ones. */
static void load(struct perf_source *source, const struct plan_step *step)
{
	const struct recording *recording = source->base.cpu->origin;
	struct ftd_error *error = &source->base.io->error;
	struct item mark = { .time = step->first,
		             .order = step->order << ORDER_BITS,
		             .record_size = sizeof(*step),
		             .weight = MARK_WEIGHT,
		             .kind = step->kind };

	source->ready.items.count = source->ready.bytes.count = source->next = 0;
	if (step->kind == STEP_LOSS || step->kind == STEP_FLAW) {
		if (bytes_append(&source->ready.bytes, step, sizeof(*step), error))
			LIST_PUSH(&source->ready.items, error, mark);
	} else if (step->kind != STEP_LIMIT && recording->events.big_endian) {
		load_samples(source, step, true);
	} else if (step->kind != STEP_LIMIT) {
		load_samples(source, step, false);
	}
}

/* Holds back the ready items from `limit` on. */
static void hold_back(struct perf_source *source, uint64_t limit)
{
	struct pool *ready = &source->ready;
	size_t kept = 0;

	for (size_t i = 0; i < ready->items.count; i++) {
		if (ready->items.items[i].time >= limit)
			pool_copy(&source->held, ready, ready->items.items[i],
			          &source->base.io->error);
		else
			ready->items.items[kept++] = ready->items.items[i];
	}
	ready->items.count = kept;
}

/* Makes the held items from before `limit` ready. */
static void give_held(struct perf_source *source, uint64_t limit)
{
	CLEANUP(pool_free) struct pool held = source->held;

	source->held = (struct pool){ 0 };
	for (size_t i = 0; i < held.items.count; i++)
		pool_copy(held.items.items[i].time < limit ? &source->ready : &source->held, &held,
		          held.items.items[i], &source->base.io->error);
}

static bool find_step(struct perf_source *source, uint64_t index, struct plan_step *step)
{
	struct recording *recording = source->base.cpu->origin;

	pthread_mutex_lock(&recording->lock);
	bool found = plan_step(&recording->plan, source->base.cpu->about.number, index,
	                       source->base.io, step);

	pthread_mutex_unlock(&recording->lock);
	return found;
}

static void take_steps(struct perf_source *source, struct plan_step step)
{
	struct contents *contents = ((struct recording *)source->base.cpu->origin)->contents;
	struct pool *ready = &source->ready, *held = &source->held;
	size_t enough = pool_size(held) + MIN(pool_size(held), MAX_HELD_SIZE / 4);

	source->before = source->after;
	source->after.steps++;
	load(source, &step);
	/* give_held goes through all that is held, so more steps must add a good part first. */
	while (pool_size(held) + ready->items.count * sizeof(struct item) < enough &&
	       !step.ends_release && find_step(source, source->after.steps, &step)) {
		hold_back(source, 0);
		source->after.steps++;
		load(source, &step);
	}
	give_held(source, step.limit);
	if (step.last >= step.limit)
		hold_back(source, step.limit);
	if (pool_size(held) > MAX_HELD_SIZE) {
		contents_warn(
			contents,
			"%s: more than the limit of %u MiB of CPU %u's samples overlap in time, so some are out of order",
			contents->path, MAX_HELD_SIZE >> 20, source->base.cpu->about.number);
		give_held(source, PERF_END_OF_TIME);
	}
	if (!held->items.count)
		source->after.since = source->after.steps;
	sort_items(ready);
	if (LIST_RESERVE(&ready->bytes, &source->base.io->error, READ_SLACK))
		memset(ready->bytes.items + ready->bytes.count, 0, READ_SLACK);
}

/* False at the end, and with a pending batch if the pipe has no step yet. Call it with the lock. */
static bool wait_for_step(struct perf_source *source, struct plan_step *step, struct batch *batch)
{
	struct recording *recording = source->base.cpu->origin;
	struct raw_io *io = source->base.io;

	if (recording->plan.discarded && !source->horizon)
		return error_set(&io->error, FTD_ERR_USAGE,
		                 "%s was opened with FTD_OPEN_READ_ONCE, and has been read",
		                 recording->contents->path);
	for (bool has_input = true; error_check(&recording->error, &io->error);
	     has_input = stream_read_pipe(recording)) {
		if (plan_step(&recording->plan, source->base.cpu->about.number, source->after.steps,
		              io, step))
			return true;
		if (recording->pipe < 0 || io->error.code)
			break;
		/* The merge hears of each new horizon, and of a long silence, so it can give up. */
		if (!has_input || !source->was_pending || source->horizon < recording->horizon) {
			batch->time = source->horizon = recording->horizon;
			batch->pending = source->was_pending = true;
			break;
		}
		/* It comes back for more only when all its CPUs have taken all their steps. */
		if (recording->is_read_once)
			plan_discard(&recording->plan);
	}
	return false;
}

/* The samples up to the next mark, or one that is wild. */
static void list_samples(struct perf_source *source, struct batch *batch)
{
	struct recording *recording = source->base.cpu->origin;
	const struct pool *ready = &source->ready;
	const struct item *item = &ready->items.items[source->next];
	const struct item *end =
		item->kind == STEP_WILD ? item + 1 : ready->items.items + ready->items.count;
	struct entry *entry = source->entries.items;
	comm_name *comm = source->comms.items;
	struct name_in_use name = { 0 };

	batch->wild = item->kind == STEP_WILD;
	batch->bytes = ready->bytes.items;
	batch->entries = entry;
	batch->comms = recording->names_tasks ? (const comm_name *)comm : NULL;
	pthread_mutex_lock(&recording->lock);
	for (enum step_kind kind = item->kind; item < end && item->kind == kind; item++) {
		uint32_t offset = item->start + item->record_at;

		if (item->time >= name.until || item->tid != item[-1].tid || item->tid < 0) {
			uint32_t pid =
				load32(batch->bytes + offset + 4, recording->events.big_endian);

			name = perf_names_find(&recording->names, item->tid, (int32_t)pid,
			                       item->time);
		}
		memcpy(comm++, name.comm, COMM_SIZE);
		*entry++ = (struct entry){ item->own_time, offset, item->record_size };
		if (item->stack_size) {
			memcpy(comm++, name.comm, COMM_SIZE);
			*entry++ = (struct entry){ item->own_time, item->start, item->stack_size };
		}
		batch->size += item->weight;
	}
	pthread_mutex_unlock(&recording->lock);
	source->next = (size_t)(item - ready->items.items);
	batch->count = (uint32_t)(entry - batch->entries);
}

static bool make_batch(struct perf_source *source, struct batch *batch)
{
	const struct item *item = &source->ready.items.items[source->next];
	struct ftd_error *error = &source->base.io->error;
	size_t most = 2 * source->ready.items.count;
	struct plan_step mark;

	batch->time = item->time;
	if (item->kind == STEP_LOSS || item->kind == STEP_FLAW) {
		memcpy(&mark, source->ready.bytes.items + item->start, sizeof(mark));
		batch->size = item->weight;
		batch->has_loss = item->kind == STEP_LOSS;
		batch->lost = mark.size;
		batch->flaw = (struct flaw){ mark.damage, mark.position, mark.size };
		source->next++;
	} else if (LIST_RESERVE(&source->entries, error, most) &&
	           LIST_RESERVE(&source->comms, error, most)) {
		list_samples(source, batch);
	}
	/* Among the ready items, a bookmark is the place before their steps, and how many have
	 * gone. */
	size_t gone = source->next < source->ready.items.count ? source->next : 0;
	struct progress at = gone ? source->before : source->after;

	source->offset += batch->size;
	source->base.place = (struct bookmark){ source->offset, { at.steps, at.since, gone } };
	source->was_pending = false;
	return !error->code;
}

static void resume(struct perf_source *source, struct bookmark place)
{
	struct progress at = { place.state[0], place.state[1] };
	struct plan_step step, last;

	source->held.items.count = source->held.bytes.count = 0;
	source->after = at;
	source->offset = place.offset;
	source->was_pending = false;
	/* What was held back there is what the earlier steps had from the last one's limit on. */
	if (at.since < at.steps && find_step(source, at.steps - 1, &last)) {
		for (uint64_t i = at.since; i < at.steps && find_step(source, i, &step); i++) {
			if (step.last >= last.limit) {
				load(source, &step);
				hold_back(source, last.limit);
			}
		}
	}
	source->ready.items.count = 0;
	if (place.state[2] && find_step(source, at.steps, &step))
		take_steps(source, step);
	source->next = (size_t)place.state[2];
}

static bool next_batch(struct source *base, struct batch *batch)
{
	struct perf_source *source = (struct perf_source *)base;
	struct recording *recording = base->cpu->origin;
	struct plan_step step;

	if (base->place.offset != source->offset)
		resume(source, base->place);
	*batch = (struct batch){ .offset = source->offset };
	while (!base->io->error.code) {
		if (source->next < source->ready.items.count)
			return make_batch(source, batch);
		pthread_mutex_lock(&recording->lock);
		bool has_step = wait_for_step(source, &step, batch);

		pthread_mutex_unlock(&recording->lock);
		if (!has_step)
			return batch->pending;
		take_steps(source, step);
	}
	return false;
}

const struct source_kind perf_source_kind = {
	.size = sizeof(struct perf_source),
	.close = close_source,
	.next = next_batch,
};
