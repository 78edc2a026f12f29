#include "stream/index.h"

#include "base/threads.h"

#define SEGMENTS_IN_ALL 4096
#define LEAST_SEGMENTS 16 /* that a CPU may have */
#define SAMPLES_IN_ALL 256
#define READ_AHEAD (64U << 10)
#define BYTES_PER_THREAD (1U << 20)
#define MAX_RECORD_HEADER 16 /* with a time extend before it */

uint64_t capture_bytes(const struct ftd_capture *capture)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < cpu_count(capture); i++)
		bytes += cpu_at(capture, i)->pages.size;
	return bytes;
}

static void index_free(void *object)
{
	struct index *index = object;

	for (size_t i = 0; i < index->count; i++) {
		free(index->cpus[i].segments.items);
		free(index->cpus[i].epochs.items);
	}
	free(index->epochs.items);
}

bool index_attach(struct ftd_capture *capture, struct ftd_error *error)
{
	size_t size = sizeof(struct index) + (lane_count(capture) + 1) * sizeof(struct cpu_index);

	capture->index = contents_new(&capture->contents, size, index_free, error);
	if (capture->index)
		capture->index->count = lane_count(capture);
	return capture->index;
}

/* Widens the epoch of that number, or adds it. False if memory runs out. */
static bool epochs_add(struct epoch_list *epochs, uint64_t number, struct period times)
{
	size_t at = epochs->count;

	while (at && epochs->items[at - 1].number > number)
		at--;
	if (at && epochs->items[at - 1].number == number) {
		epochs->items[at - 1].times = period_union(epochs->items[at - 1].times, times);
	} else if (epochs->count == MAX_EPOCHS) {
		if (at == MAX_EPOCHS)
			epochs->items[at - 1] = (struct epoch){ number, times };
	} else {
		if (!LIST_ADD(epochs))
			return false;
		memmove(&epochs->items[at + 1], &epochs->items[at],
		        (epochs->count - 1 - at) * sizeof(struct epoch));
		epochs->items[at] = (struct epoch){ number, times };
	}
	return true;
}

/* How far `own` reaches out of `frame`. */
static uint64_t overhang(struct period own, struct period frame)
{
	return MAX(frame.first - MIN(own.first, frame.first), own.last - MIN(frame.last, own.last));
}

/* Gives each of a CPU's epochs the number of the epoch in `pattern` that it fits best. */
static void epochs_align(struct epoch_list *epochs, const struct epoch_list *pattern)
{
	if (pattern->count == MAX_EPOCHS)
		return;
	for (size_t i = 0, best = 0; i < epochs->count; i++, best++) {
		struct period own = epochs->items[i].times;

		/* A later epoch has to fit clearly better, and leave room for those that follow. */
		for (size_t other = best + 1; other + epochs->count - i <= pattern->count;
		     other++) {
			if (overhang(own, pattern->items[other].times) + MAX_STEP_BACK / 2 <
			    overhang(own, pattern->items[best].times) / 2)
				best = other;
		}
		epochs->items[i].number = best;
	}
}

/* The times of the batch's records and marks. */
static struct period times_of(const struct batch *batch)
{
	bool has_mark = batch->wild || (!batch->count && (batch->has_loss || batch->flaw.damage));
	struct period times = has_mark ? (struct period){ batch->time, batch->time } : EMPTY_PERIOD;

	for (uint32_t i = 0; i < batch->count; i++)
		times = period_union(
			times, (struct period){ batch->entries[i].time, batch->entries[i].time });
	return times;
}

static void join_pairs(struct cpu_index *cpu)
{
	struct segment *segments = cpu->segments.items;

	cpu->segments.count /= 2;
	for (size_t i = 0; i < cpu->segments.count; i++) {
		segments[i] = segments[2 * i];
		segments[i].times = period_union(segments[i].times, segments[2 * i + 1].times);
	}
}

/* Whether the page had no room left for another record as large as its largest. */
static bool is_full(const struct batch *batch)
{
	const struct entry *last = &batch->entries[batch->count - 1];
	uint32_t largest = 0;

	for (uint32_t i = 0; i < batch->count; i++)
		largest = MAX(largest, batch->entries[i].size);
	return last->offset + last->size + largest + MAX_RECORD_HEADER > batch->size;
}

/* `most` is even. False if memory runs out. */
static bool walk_cpu(struct cpu_index *cpu, struct source *source, uint64_t size, size_t most)
{
	struct segment next = { .times = EMPTY_PERIOD };
	uint64_t length = 1; /* of a segment, in batches */
	struct batch batch;

	cpu->segments.count = cpu->epochs.count = 0;
	for (; source_next(source, &batch); next.bookmark = source->place) {
		if (batch.pending)
			continue;
		if (next.position.batches == most * length) {
			join_pairs(cpu);
			length *= 2;
		}
		if (!(next.position.batches & (length - 1)) &&
		    !LIST_PUSH(&cpu->segments, NULL, next))
			return false;
		struct segment *segment = &cpu->segments.items[cpu->segments.count - 1];
		struct period times = times_of(&batch);

		segment->times = period_union(segment->times, times);
		/* A mark covers the time since the record before it. */
		if (batch.has_loss || next.position.flaw.damage || !next.position.time ||
		    (!batch.count && batch.flaw.damage))
			segment->times.first = MIN(segment->times.first, next.position.time);
		if (batch.count && batch.offset + batch.size == size)
			cpu->ends_in_full_page = is_full(&batch);
		if (cpu_position_step(&next.position, &batch))
			next.key = 0;
		next.key = MAX(next.key, MIN(batch.wild ? batch.time : times.last, MAX_KEY));
		if (batch_has_times(&batch) &&
		    !epochs_add(&cpu->epochs, next.position.epoch, times))
			return false;
	}
	return LIST_PUSH(&cpu->segments, NULL, next);
}

static bool index_cpu(struct loop_thread *thread)
{
	const struct ftd_capture *capture = thread->loop->shared;
	size_t most = MAX(SEGMENTS_IN_ALL / lane_count(capture), LEAST_SEGMENTS) & ~(size_t)1;
	struct raw_io *io = thread->state;
	CLEANUP(source_close)
	struct source *source = source_open(cpu_at(capture, thread->item), io, READ_AHEAD);

	if (source && !walk_cpu(&capture->index->cpus[thread->item], source,
	                        cpu_at(capture, thread->item)->pages.size, most))
		return error_no_memory(&thread->error);
	return error_check(&io->error, &thread->error);
}

static void free_io(void *io)
{
	raw_io_free(io);
}

/* The CPU with the most epochs sets the pattern, and the others are fitted to it. */
static bool gather_epochs(const struct ftd_capture *capture)
{
	struct index *index = capture->index;
	size_t longest = 0;

	for (size_t i = 0; i < cpu_count(capture); i++) {
		if (index->cpus[i].epochs.count > index->cpus[longest].epochs.count)
			longest = i;
	}
	index->epochs.count = 0;
	for (size_t i = 0; i < cpu_count(capture); i++) {
		struct epoch_list *own = &index->cpus[i].epochs;

		if (index->is_aligned)
			epochs_align(own, &index->cpus[longest].epochs);
		for (size_t j = 0; j < own->count; j++) {
			if (!epochs_add(&index->epochs, own->items[j].number, own->items[j].times))
				return false;
		}
	}
	return true;
}

static void find_periods(const struct ftd_capture *capture)
{
	struct index *index = capture->index;

	index->whole = EMPTY_PERIOD;
	index->common = ALL_TIME;
	for (size_t i = 0; i < index->epochs.count; i++)
		index->whole = period_union(index->whole, index->epochs.items[i].times);
	for (size_t i = 0; i < cpu_count(capture); i++) {
		const struct epoch *last = last_epoch(&index->cpus[i].epochs);

		if (last && last->number == last_epoch(&index->epochs)->number)
			index->common = period_overlap(index->common, last->times);
	}
}

static bool build(const struct ftd_capture *capture, struct ftd_error *error)
{
	struct parallel_loop loop = {
		.items = lane_count(capture),
		.threads = threads_count(capture->contents.threads, capture_bytes(capture),
		                         BYTES_PER_THREAD),
		.state_size = sizeof(struct raw_io),
		.shared = (void *)capture,
		.run = index_cpu,
		.free_state = free_io,
	};

	if (!parallel_loop_run(&loop, error))
		return false;
	if (!gather_epochs(capture))
		return error_no_memory(error);
	find_periods(capture);
	capture->index->is_built = true;
	return true;
}

static bool goes_back(struct source *source, uint64_t size, uint64_t samples)
{
	uint64_t latest = 0, time;

	for (uint64_t i = 0; i < samples; i++) {
		if (!source->kind->sample_time(
			    source, i + 1 < samples ? size / (samples - 1) * i : size - 1, &time))
			continue;
		if (time < latest)
			return true;
		latest = time;
	}
	return false;
}

static bool sample_cpus(const struct ftd_capture *capture, struct ftd_error *error)
{
	CLEANUP(raw_io_free) struct raw_io io = { 0 };
	bool went_back = false;

	for (size_t i = 0; cpu_count(capture) > 1 && i < cpu_count(capture) && !went_back; i++) {
		const struct contents_cpu *cpu = cpu_at(capture, i);
		uint64_t samples = MIN(SAMPLES_IN_ALL / cpu_count(capture), cpu->pages.size / 2048);
		CLEANUP(source_close)
		struct source *source =
			cpu->kind->sample_time && cpu->pages.size ? source_open(cpu, &io, 0) : NULL;

		went_back = source && goes_back(source, cpu->pages.size, MAX(samples, 3));
	}
	capture->index->is_aligned = went_back;
	return error_check(&io.error, error) && (!went_back || build(capture, error));
}

bool index_align(const struct ftd_capture *capture, struct ftd_error *error)
{
	struct index *index = capture->index;

	pthread_mutex_lock(&index->lock);
	bool ok = index->has_sampled = index->has_sampled || sample_cpus(capture, error);

	pthread_mutex_unlock(&index->lock);
	return ok;
}

bool index_build(const struct ftd_capture *capture, struct ftd_error *error)
{
	if (!index_align(capture, error))
		return false;
	pthread_mutex_lock(&capture->index->lock);
	bool ok = capture->index->is_built || build(capture, error);

	pthread_mutex_unlock(&capture->index->lock);
	return ok;
}

/* On a pipe, this waits until no CPU that is still silent can have an earlier record. */
static bool read_origin(const struct ftd_capture *capture, struct ftd_error *error)
{
	CLEANUP(raw_io_free) struct raw_io io = { 0 };
	uint64_t origin = UINT64_MAX, horizon = 0, reached = 0;
	struct batch batch;

	do {
		uint64_t passed = reached;

		horizon = UINT64_MAX;
		for (size_t i = 0; i < cpu_count(capture); i++) {
			CLEANUP(source_close)
			struct source *source = source_open(cpu_at(capture, i), &io, 0);
			bool found;

			while ((found = source && source_next(source, &batch)) &&
			       !batch_has_times(&batch) && !(batch.pending && batch.time > passed))
				;
			if (found && batch.pending)
				horizon = MIN(horizon, batch.time);
			else if (found)
				origin = MIN(origin, batch.entries[0].time);
		}
		reached = horizon;
	} while (horizon < origin && !io.error.code);
	capture->index->origin = origin == UINT64_MAX ? 0 : origin;
	return error_check(&io.error, error);
}

bool find_origin(const struct ftd_capture *capture, uint64_t *origin, struct ftd_error *error)
{
	struct index *index = capture->index;

	pthread_mutex_lock(&index->lock);
	bool ok = index->has_origin = index->has_origin || read_origin(capture, error);

	*origin = index->origin;
	pthread_mutex_unlock(&index->lock);
	return ok;
}
