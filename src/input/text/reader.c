#include "input/text/reader.h"

#include "base/bounds.h"
#include "base/threads.h"

#define BYTES_PER_THREAD (2U << 20)
#define CHECKPOINT_STEP 6
#define MAX_WORKERS 6 /* more would only wait for the file and for scratch space */

void worker_wait_for_turn(struct text_worker *worker)
{
	struct text_reader *reader = worker->reader;

	if (worker->has_turn)
		return;
	pthread_mutex_lock(&reader->lock);
	while (reader->turn != worker->number)
		pthread_cond_wait(&reader->turn_passed, &reader->lock);
	pthread_mutex_unlock(&reader->lock);
	worker->has_turn = true;
}

static void pass_turn(struct text_worker *worker)
{
	struct text_reader *reader = worker->reader;

	worker->has_turn = false;
	pthread_mutex_lock(&reader->lock);
	reader->turn++;
	pthread_cond_broadcast(&reader->turn_passed);
	pthread_mutex_unlock(&reader->lock);
}

/* The last name that a task is seen under stands, as in saved_cmdlines. */
static void share_findings(struct text_worker *worker)
{
	struct text_reader *reader = worker->reader;

	for (size_t i = 0; i < worker->tasks.count; i++) {
		const struct text_task *own = (const struct text_task *)worker->tasks.items + i;
		struct text_task *task = map_add(&reader->tasks, own->key, sizeof(*task));

		worker->buffer.out_of_memory |= !task;
		if (task)
			*task = *own;
	}
	map_free(&worker->tasks);
	if (worker->first_bad_line && !reader->seen.first_bad_line)
		reader->seen.first_bad_line = reader->seen.lines + worker->first_bad_line;
	reader->largest = MAX(reader->largest, worker->largest);
	reader->seen.lines += worker->lines;
	reader->seen.records += worker->records;
}

static void flush(struct text_worker *worker, bool ends_chunk)
{
	store_buffer_sort(&worker->buffer);
	worker_wait_for_turn(worker);
	for (size_t i = 0; i < worker->buffer.cpus.count; i++)
		worker->last_tasks[worker->buffer.cpus.items[i]].key = 0;
	uint64_t offset = store_place(worker->reader->store, &worker->buffer);

	if (ends_chunk) {
		share_findings(worker);
		pass_turn(worker);
	}
	store_write(worker->reader->scratch, &worker->buffer, offset, &worker->error);
}

void worker_flush(struct text_worker *worker)
{
	flush(worker, false);
}

/* Most is learnt early, so a pass that is stale at a checkpoint stops, and the next starts. */
static bool passes_checkpoint(struct text_reader *reader)
{
	if (reader->cursor.offset < reader->checkpoint)
		return true;
	if (reader->is_stale)
		return false;
	reader->checkpoint *= CHECKPOINT_STEP;
	return true;
}

static bool take_chunk(struct text_worker *worker)
{
	struct text_reader *reader = worker->reader;
	struct chunk_cursor *cursor = &reader->cursor;

	pthread_mutex_lock(&reader->lock);
	if (worker->error.code && !reader->error.code)
		error_copy(&reader->error, &worker->error);
	bool has_chunk = !reader->error.code && passes_checkpoint(reader) &&
	                 contents_progress(reader->contents,
	                                   (double)cursor->offset / (double)cursor->file->size,
	                                   &reader->error) &&
	                 chunk_read(cursor, &worker->chunk, &reader->error);

	worker->number = reader->chunks;
	reader->chunks += has_chunk;
	pthread_mutex_unlock(&reader->lock);
	return has_chunk;
}

static void *work(void *argument)
{
	struct text_worker *worker = argument;

	worker->chunk.buffer = chunk_buffer();
	worker->last_tasks = calloc(MAX_CPUS, sizeof(*worker->last_tasks));
	if (!store_buffer_init(&worker->buffer) || !worker->chunk.buffer || !worker->last_tasks)
		error_no_memory(&worker->error);
	while (take_chunk(worker)) {
		worker_read_lines(worker);
		flush(worker, true);
	}
	store_buffer_free(&worker->buffer);
	free(worker->chunk.buffer);
	free(worker->last_tasks);
	dictionary_free(&worker->events);
	dictionary_free(&worker->symbols);
	return NULL;
}

static bool run_pass(struct text_reader *reader, struct ftd_error *error)
{
	size_t count = MIN(MAX_WORKERS, threads_count(reader->contents->threads,
	                                              reader->cursor.file->size, BYTES_PER_THREAD));
	AUTO_FREE struct text_worker *workers = calloc(count, sizeof(*workers));

	store_free(reader->store);
	reader->store->cpus = calloc(MAX_CPUS, sizeof(*reader->store->cpus));
	if (!workers || !reader->store->cpus)
		return error_no_memory(error);
	reader->cursor = (struct chunk_cursor){ .file = reader->cursor.file,
		                                .form = reader->opening.first.form };
	reader->is_stale = false;
	reader->seen = (struct text_progress){ 0 };
	text_clear(&reader->log);
	graph_rewind(reader);
	for (size_t i = 0; i < count; i++)
		workers[i].reader = reader;
	threads_run(work, workers, count, sizeof(*workers));
	if (reader->error.code)
		return error_copy(error, &reader->error);
	return true;
}

bool reader_run(struct text_reader *reader, struct ftd_error *error)
{
	uint64_t size = reader->cursor.file->size;

	reader->checkpoint = size / CHECKPOINT_STEP / CHECKPOINT_STEP + 1;
	while (run_pass(reader, error)) {
		if (!reader->is_stale || reader->is_last_pass)
			return true;
		reader->is_last_pass = reader->cursor.offset == size;
		reader->checkpoint =
			reader->is_last_pass ? size : reader->checkpoint * CHECKPOINT_STEP;
	}
	return false;
}
