/* Cuts what a sorter gives into batches, and reads a live pipe when a CPU has no more steps. */
#include "input/perf/sorter.h"

/* A place in the plan. */
struct progress {
	uint64_t steps; /* that have been taken */
	uint64_t since; /* nothing that is held back came from a step before this one */
};

struct perf_source {
	struct source base;
	struct sorter sorter;
	struct progress before, after; /* the last step */
	size_t next;                   /* among its items */
	uint64_t offset;
	bool was_pending; /* its last batch */
	uint64_t horizon; /* of its last pending batch */
	struct entry *entries;
	char (*comms)[COMM_SIZE];
	size_t room; /* in those two */
};

static bool open_source(struct source *base, size_t read_ahead)
{

	(void)read_ahead;
	((struct perf_source *)base)->sorter = (struct sorter){ .recording = base->cpu->origin,
		                                                .io = base->io,
		                                                .cpu = base->cpu->about.number };
	return true;
}

static void close_source(struct source *base)
{
	struct perf_source *source = (struct perf_source *)base;

	sorter_free(&source->sorter);
	free(source->entries);
	free(source->comms);
}

static bool find_step(struct perf_source *source, uint64_t index, struct plan_step *step)
{
	struct sorter *sorter = &source->sorter;

	pthread_mutex_lock(&sorter->recording->lock);
	bool found =
		plan_step(&sorter->recording->survey.plan, sorter->cpu, index, sorter->io, step);

	pthread_mutex_unlock(&sorter->recording->lock);
	return found;
}

static bool take_step(struct perf_source *source, const struct plan_step *step)
{
	bool ok = sorter_take(&source->sorter, step);

	source->before = source->after;
	source->after.steps++;
	if (!source->sorter.held.count)
		source->after.since = source->after.steps;
	source->next = 0;
	return ok;
}

/* False at the end, and with a pending batch if the pipe has no step yet. Call it with the lock. */
static bool wait_for_step(struct perf_source *source, struct plan_step *step, struct batch *batch)
{
	struct recording *recording = source->sorter.recording;
	struct survey *survey = &recording->survey;
	struct raw_io *io = source->base.io;

	if (survey->spool.discarded && !source->horizon)
		return error_set(&io->error, FTD_ERR_USAGE,
		                 "%s was opened with FTD_OPEN_READ_ONCE, and has been read",
		                 survey->contents->path);
	for (bool has_input = true; error_check(&survey->error, &io->error);
	     has_input = recording_read_pipe(recording)) {
		if (plan_step(&survey->plan, source->sorter.cpu, source->after.steps, io, step))
			return true;
		if (recording->pipe < 0 || io->error.code)
			break;
		/* The merge hears of each new horizon, and of a long silence, so its caller can
		 * give up. */
		if (!has_input || !source->was_pending || source->horizon < survey->horizon) {
			batch->time = source->horizon = survey->horizon;
			batch->pending = source->was_pending = true;
			break;
		}
		/* The merge comes back for more only when all its CPUs have taken all their steps.
		 */
		if (recording->is_read_once)
			spool_discard(&survey->spool, survey->plan.spool_needed);
	}
	return false;
}

static bool make_room(struct perf_source *source, size_t count)
{
	if (count > source->room) {
		free(source->entries);
		free(source->comms);
		source->room = count + count / 4;
		source->entries = reallocarray(NULL, source->room, sizeof(*source->entries));
		source->comms = reallocarray(NULL, source->room, sizeof(*source->comms));
	}
	if (source->entries && source->comms)
		return true;
	error_no_memory(&source->base.io->error);
	return false;
}

/* The samples up to the next mark, or one that is wild. Call it with the lock, for the names' sake.
 */
static void list_samples(struct perf_source *source, struct batch *batch)
{
	const struct sorter *sorter = &source->sorter;
	const struct survey *survey = &sorter->recording->survey;
	const struct perf_item *item = &sorter->items.items[source->next];
	const struct perf_item *end =
		batch->wild ? item + 1 : sorter->items.items + sorter->items.count;
	struct name_in_use name = { 0 };
	uint32_t count = 0;
	uint64_t size = 0;

	for (uint8_t kind = item->kind; item < end && item->kind == kind; item++) {
		if (item->time >= name.until || item->tid != item[-1].tid || item->tid < 0)
			name = perf_names_find(&survey->names, item->tid,
			                       (int32_t)load32(sorter->bytes + item->offset + 4,
			                                       survey->events.big_endian),
			                       item->time);
		memcpy(source->comms[count], name.comm, COMM_SIZE);
		source->entries[count++] =
			(struct entry){ item->own_time, item->offset, item->size };
		if (item->stack_size) {
			memcpy(source->comms[count], name.comm, COMM_SIZE);
			source->entries[count++] =
				(struct entry){ item->own_time, item->stack_offset,
				                item->stack_size };
		}
		size += item->weight;
	}
	source->next = (size_t)(item - sorter->items.items);
	batch->count = count;
	batch->size = size;
}

static bool make_batch(struct perf_source *source, struct batch *batch)
{
	struct sorter *sorter = &source->sorter;
	const struct perf_item *item = &sorter->items.items[source->next];

	batch->time = item->time;
	batch->size = item->weight;
	if (item->kind == STEP_LOSS) {
		batch->has_loss = true;
		batch->lost = item->amount;
		source->next++;
	} else if (item->kind == STEP_FLAW) {
		batch->flaw = (struct flaw){ item->damage, item->position, item->amount };
		source->next++;
	} else if (make_room(source, 2 * sorter->items.count)) {
		batch->wild = item->kind == STEP_WILD;
		batch->bytes = sorter->bytes;
		batch->entries = source->entries;
		if (sorter->recording->names_tasks)
			batch->comms = (const char(*)[COMM_SIZE])source->comms;
		pthread_mutex_lock(&sorter->recording->lock);
		list_samples(source, batch);
		pthread_mutex_unlock(&sorter->recording->lock);
	}
	source->offset += batch->size;
	source->was_pending = false;
	return !source->base.io->error.code;
}

static bool next_batch(struct source *base, struct batch *batch)
{
	struct perf_source *source = (struct perf_source *)base;
	struct recording *recording = source->sorter.recording;
	struct plan_step step;

	*batch = (struct batch){ .offset = source->offset };
	while (!base->io->error.code) {
		if (source->next < source->sorter.items.count)
			return make_batch(source, batch);
		pthread_mutex_lock(&recording->lock);
		bool has_step = wait_for_step(source, &step, batch);

		pthread_mutex_unlock(&recording->lock);
		if (!has_step)
			return batch->pending;
		take_step(source, &step);
	}
	return false;
}

/* In the middle of a step's items, it is the place before that step and how many have gone. */
static struct bookmark tell(const struct source *base)
{
	const struct perf_source *source = (const struct perf_source *)base;
	bool is_between = source->next >= source->sorter.items.count;
	struct progress at = is_between ? source->after : source->before;

	return (struct bookmark){ source->offset,
		                  { at.steps, at.since, is_between ? 0 : source->next } };
}

static void resume(struct source *base, const struct bookmark *bookmark)
{
	struct perf_source *source = (struct perf_source *)base;
	struct progress at = { bookmark->state[0], bookmark->state[1] };
	struct plan_step step, last;

	sorter_clear(&source->sorter);
	source->after = at;
	source->offset = bookmark->offset;
	source->next = 0;
	source->was_pending = false;
	if (at.since < at.steps && find_step(source, at.steps - 1, &last)) {
		for (uint64_t i = at.since; i < at.steps; i++) {
			if (!find_step(source, i, &step) ||
			    !sorter_recall(&source->sorter, &step, last.limit))
				return;
		}
	}
	if (bookmark->state[2] && find_step(source, at.steps, &step) && take_step(source, &step))
		source->next = (size_t)bookmark->state[2];
}

const struct source_kind perf_source_kind = {
	.size = sizeof(struct perf_source),
	.open = open_source,
	.close = close_source,
	.next = next_batch,
	.tell = tell,
	.resume = resume,
};
