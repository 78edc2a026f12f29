#include "input/text/reader.h"

#define BYTES_PER_THREAD (2U << 20)
#define CHECKPOINT_STEP 6
#define MAX_WORKERS 6 /* more would only wait for the file and for scratch space */

struct text_reader *worker_take_turn(struct text_worker *worker)
{
	struct text_reader *reader = worker->reader;
	pthread_mutex_t *lock = &worker->thread->loop->lock;

	if (worker->has_turn)
		return reader;
	pthread_mutex_lock(lock);
	while (reader->turn != worker->thread->item)
		pthread_cond_wait(&reader->turn_passed, lock);
	pthread_mutex_unlock(lock);
	worker->has_turn = true;
	return reader;
}

/* The last name that a task is seen under stands, as in saved_cmdlines. */
static void share_findings(struct text_worker *worker, struct text_reader *reader)
{
	FOR_EACH(const struct text_task, own, &worker->tasks) {
		struct text_task *task = map_add(&reader->tasks, own->key, sizeof(*task));

		if (allocated(task, &worker->thread->error))
			*task = *own;
	}
	if (worker->first_bad_line && !reader->seen.first_bad_line)
		reader->seen.first_bad_line = reader->seen.lines + worker->first_bad_line;
	reader->seen.lines += worker->chunk.lines;
	reader->seen.records += worker->records;
}

/* Most is learnt early, so a pass that is stale at a checkpoint stops, and the next starts. */
static bool passes_checkpoint(struct text_reader *reader, size_t chunks)
{
	if (chunks != reader->checkpoint || chunks == chunk_count(reader->file))
		return true;
	reader->checkpoint *= CHECKPOINT_STEP;
	return !reader->seen.is_stale;
}

/* Also after a failure, it takes its turn, for which the next chunk waits. */
static bool read_chunk(struct loop_thread *thread)
{
	struct text_reader *reader = thread->loop->shared;
	struct text_worker *worker = thread->state;

	worker->reader = reader;
	worker->thread = thread;
	worker->part.error = &thread->error;
	worker->chunk.parser.likely_form = reader->opening.first.form;
	worker->chunk.is_mail = reader->opening.is_quoted_printable;
	if (chunk_read(&worker->chunk, reader->file, thread->item, &thread->error))
		worker_read_lines(worker);
	store_close_blocks(&worker->part);
	struct raw_file place = store_place(worker_take_turn(worker)->store, &worker->part);
	bool goes_on = passes_checkpoint(reader, thread->item + 1);

	share_findings(worker, reader);
	worker->has_turn = false;
	pthread_mutex_lock(&thread->loop->lock);
	reader->turn++;
	pthread_cond_broadcast(&reader->turn_passed);
	pthread_mutex_unlock(&thread->loop->lock);
	store_write(place, &worker->part);
	map_free(&worker->tasks);
	return goes_on && !thread->error.code && loop_report(thread, 1);
}

static void free_worker(void *state)
{
	struct text_worker *worker = state;

	store_free(&worker->part);
	dictionary_free(&worker->events);
	dictionary_free(&worker->symbols);
}

bool reader_run(struct text_reader *reader, struct ftd_error *error)
{
	const struct contents *contents = reader->contents;
	size_t threads = threads_count(contents->threads, reader->file->size, BYTES_PER_THREAD);

	reader->checkpoint = chunk_count(reader->file) / CHECKPOINT_STEP / CHECKPOINT_STEP + 1;
	for (;;) {
		struct ftd_error failure = { 0 }; /* stays so at a checkpoint */
		struct parallel_loop loop = { .items = chunk_count(reader->file),
			                      .threads = MIN(threads, MAX_WORKERS),
			                      .state_size = sizeof(struct text_worker),
			                      .shared = reader,
			                      .run = read_chunk,
			                      .free_state = free_worker,
			                      .progress = contents->options->progress,
			                      .context = contents->options->context,
			                      .work = chunk_count(reader->file) };

		reader->turn = 0;
		reader->seen = (struct text_progress){ 0 };
		store_free(reader->store);
		text_clear(&reader->log);
		graph_rewind(reader);
		bool is_whole = parallel_loop_run(&loop, &failure);

		if (failure.code || (is_whole && (!reader->seen.is_stale || reader->is_last_pass)))
			return error_check(&failure, error);
		reader->is_last_pass = is_whole;
	}
}
