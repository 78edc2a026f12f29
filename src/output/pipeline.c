#include "output/pipeline.h"

#include "base/threads.h"
#include "output/packer.h"

#define SLICE_ITEMS 24576
#define FRAME_SIZE (6U << 20)         /* a slice of long lines is written in several frames */
#define BYTES_PER_THREAD (256U << 10) /* a smaller share of the input does not repay a thread */

struct pipeline {
	struct write_job *job;
	const struct pipeline_stages *stages;
	size_t item_size;

	_Alignas(CACHE_LINE)
		pthread_mutex_t plan_lock; /* guards the next three, and the stages' state */
	struct planner planner;
	uint64_t slices;
	bool planned_all;

	_Alignas(CACHE_LINE) pthread_mutex_t turn_lock; /* guards the rest */
	pthread_cond_t turn_changed;
	uint64_t turn; /* the slice that may be written */
	struct ftd_error error;
};

struct worker {
	struct pipeline *pipeline;
	struct slice slice;
	uint64_t number; /* of the slice */
	bool is_last;
	struct renderer *renderer;
	struct text text;
	size_t escaped; /* how much of the text is fit for a terminal already */
	struct packer packer;
	struct ftd_error error;
};

/* If memory runs out, the next item overwrites the last. */
void planner_add_capacity(struct planner *planner, size_t item_size)
{
	struct slice *slice = planner->slice;

	planner->out_of_memory |=
		!list_add(&slice->items, &slice->count, &slice->capacity, item_size);
	slice->count--;
}

void *planner_add_bytes(struct planner *planner, size_t size)
{
	void *bytes = arena_alloc(&planner->slice->more_bytes, size + READ_SLACK);

	planner->out_of_memory |= !bytes;
	return bytes ? bytes : planner->slice->bytes;
}

static bool slice_has_room(const struct slice *slice)
{
	return slice->count < SLICE_ITEMS && slice->used < SLICE_BYTES;
}

/* The plan of an output whose items are plain records. It goes on while nothing is unusual. */
static void plan_records(void *state UNUSED, struct planner *planner, struct lane *lane)
{
	const struct merge *merge = planner->merge;

	do {
		planner_take(planner, lane, PLANNER_ADD(planner, struct ftd_record));
		lane = merge->winners[1];
	} while (LIKELY(slice_has_room(planner->slice) && lane->head.event &&
	                !merge->shared.io.error.code));
}

/* False if this is the last slice. After a failure, what came before it is still written. */
static bool fill_slice(struct pipeline *pipeline, struct slice *slice)
{
	const struct pipeline_stages *stages = pipeline->stages;
	struct planner *planner = &pipeline->planner;
	struct write_job *job = pipeline->job;
	struct merge *merge = planner->merge;
	bool has_more = true;

	planner->slice = slice;
	slice->count = slice->used = 0;
	arena_free(&slice->more_bytes);
	while (has_more && slice_has_room(slice) &&
	       !(merge && slice->count && merge_may_wait(merge))) {
		struct lane *lane = merge ? merge_winner(merge) : NULL;

		if (UNLIKELY(!lane)) {
			has_more = stages->drain && stages->drain(stages->state, planner);
			continue;
		}
		/* With `.strict`, this mark is the last that the merge gives. */
		if (UNLIKELY(lane->head.kind == FTD_RECORD_DAMAGE) &&
		    !job_accept_damage(job, &lane->head))
			merge->shared.io.error = job->error;
		(stages->plan ? stages->plan : plan_records)(stages->state, planner, lane);
	}
	if (planner->out_of_memory) {
		slice->count = 0;
		return error_no_memory(&job->error);
	}
	if ((merge && !merge_check(merge, &job->error)) || !has_more)
		return false;
	return job_report_progress(job,
	                           merge ? merge_progress(merge) : stages->progress(stages->state));
}

static void lock_planner(struct pipeline *pipeline)
{
	const struct pipeline_stages *stages = pipeline->stages;

	do {
		if (pthread_mutex_trylock(&pipeline->plan_lock) == 0)
			return;
	} while (stages->read_ahead && stages->read_ahead(stages->state));
	pthread_mutex_lock(&pipeline->plan_lock);
}

static bool take_slice(struct worker *worker)
{
	struct pipeline *pipeline = worker->pipeline;

	lock_planner(pipeline);
	bool taken = !pipeline->planned_all;

	if (taken) {
		worker->number = pipeline->slices++;
		if (!worker->number && pipeline->stages->begin)
			pipeline->stages->begin(pipeline->stages->state, worker->renderer,
			                        &worker->text);
		worker->is_last = pipeline->planned_all = !fill_slice(pipeline, &worker->slice);
	}
	pthread_mutex_unlock(&pipeline->plan_lock);
	return taken;
}

static bool wait_for_turn(struct worker *worker)
{
	struct pipeline *pipeline = worker->pipeline;

	pthread_mutex_lock(&pipeline->turn_lock);
	while (pipeline->turn != worker->number && !pipeline->error.code)
		pthread_cond_wait(&pipeline->turn_changed, &pipeline->turn_lock);
	bool ok = !pipeline->error.code;

	pthread_mutex_unlock(&pipeline->turn_lock);
	return ok;
}

/* The first failure stops every worker. */
static void end_turn(struct worker *worker)
{
	struct pipeline *pipeline = worker->pipeline;

	pthread_mutex_lock(&pipeline->turn_lock);
	if (!pipeline->error.code)
		pipeline->error = worker->error;
	pipeline->turn++;
	pthread_cond_broadcast(&pipeline->turn_changed);
	pthread_mutex_unlock(&pipeline->turn_lock);
}

static void render_in_color(struct worker *worker, const struct ftd_record *mark)
{
	const struct pipeline *pipeline = worker->pipeline;

	job_color(pipeline->job, &worker->text, &worker->escaped,
	          mark->kind == FTD_RECORD_LOSS ? COLOR_NOTE : COLOR_WORST);
	pipeline->stages->render(pipeline->stages->state, worker->renderer, mark, &worker->text);
	worker->text.at--;
	job_color(pipeline->job, &worker->text, &worker->escaped, COLOR_NONE);
	text_putc(&worker->text, '\n');
}

static bool write_frame(struct worker *worker)
{
	struct write_job *job = worker->pipeline->job;
	struct view bytes;

	job_escape(job, &worker->text, &worker->escaped);
	if (worker->text.overflowed)
		return error_set(&worker->error, FTD_ERR_LIMIT,
		                 "%s: a record's text is past the limit of %u MiB",
		                 job->capture->contents.path, MAX_LINE_SIZE >> 20);
	bool ok = packer_pack(&worker->packer, &worker->text, &worker->renderer->repeats, &bytes,
	                      &worker->error) &&
	          wait_for_turn(worker) && sink_write(&job->sink, bytes, &worker->error);

	text_clear(&worker->text);
	repeats_clear(&worker->renderer->repeats);
	worker->escaped = 0;
	return ok;
}

static bool write_slice(struct worker *worker)
{
	const struct pipeline_stages *stages = worker->pipeline->stages;
	const struct ftd_write_options *options = &worker->pipeline->job->options;
	bool has_color = options->text_flags & FTD_TEXT_COLOR && options->output == FTD_OUTPUT_TEXT;
	const char *item = worker->slice.items, *full = worker->text.start + FRAME_SIZE;
	size_t item_size = worker->pipeline->item_size;

	for (size_t left = worker->slice.count; left; left--, item += item_size) {
		if (UNLIKELY(has_color) &&
		    ((const struct ftd_record *)item)->kind != FTD_RECORD_EVENT)
			render_in_color(worker, (const struct ftd_record *)item);
		else
			stages->render(stages->state, worker->renderer, item, &worker->text);
		if (UNLIKELY(worker->text.at >= full || worker->text.overflowed) &&
		    !write_frame(worker))
			return false;
	}
	if (worker->is_last && stages->end)
		stages->end(stages->state, worker->renderer, &worker->text);
	return write_frame(worker);
}

static void *work(void *worker)
{
	for (bool written = true; written && take_slice(worker); end_turn(worker))
		written = write_slice(worker);
	return NULL;
}

static bool worker_init(struct worker *worker, struct pipeline *pipeline)
{
	struct write_job *job = pipeline->job;

	worker->pipeline = pipeline;
	/* One record may bring several items, and a slice that has to grow is slower. */
	worker->slice.capacity = SLICE_ITEMS + SLICE_ITEMS / 8;
	worker->slice.items = malloc(worker->slice.capacity * pipeline->item_size);
	worker->slice.bytes = calloc(1, SLICE_BYTES + READ_SLACK);
	worker->renderer = renderer_new(pipeline->stages->columns);
	/* Escaping may need five times the text. Pages that are not touched cost nothing. */
	size_t room = (size_t)(FRAME_SIZE + MAX_LINE_SIZE) *
	              (job->options.text_flags & FTD_TEXT_ESCAPE ? 5 : 1);

	if (!worker->slice.items || !worker->slice.bytes || !worker->renderer ||
	    !text_init(&worker->text, room))
		return error_no_memory(&job->error);
	/* Escaping moves text that has been rendered, so notes of it would go wrong. */
	if (!(job->options.text_flags & FTD_TEXT_ESCAPE) &&
	    !repeats_init(&worker->renderer->repeats))
		return error_no_memory(&job->error);
	return packer_init(&worker->packer, &job->options, &job->error);
}

static void worker_free(struct worker *worker)
{
	free(worker->slice.items);
	free(worker->slice.bytes);
	arena_free(&worker->slice.more_bytes);
	renderer_free(worker->renderer);
	text_free(&worker->text);
	packer_free(&worker->packer);
}

static void run_workers(struct pipeline *pipeline, struct worker *workers, size_t count)
{
	bool ready = true;

	for (size_t i = 0; ready && i < count; i++)
		ready = worker_init(&workers[i], pipeline);
	if (ready)
		threads_run(work, workers, count, sizeof(*workers));
	for (size_t i = 0; i < count; i++) {
		const struct renderer *renderer = workers[i].renderer;

		if (renderer) {
			pipeline->planner.summary.fallbacks += renderer->fallbacks;
			unknown_summarize(&renderer->unknown, &pipeline->planner.summary);
		}
		worker_free(&workers[i]);
	}
}

bool pipeline_run(struct write_job *job, const struct pipeline_stages *stages)
{
	CLEANUP(merge_free) struct merge merge = { 0 };

	if (!stages->progress &&
	    !merge_init(&merge, job->capture, job->selection, LANES_NAMED, &job->error))
		return false;
	size_t count = threads_count(job->options.threads,
	                             job->capture->contents.is_live ? UINT32_MAX
	                             : stages->progress             ? capture_bytes(job->capture)
	                                                            : merge_bytes(&merge),
	                             BYTES_PER_THREAD);
	AUTO_FREE struct worker *workers = calloc(count, sizeof(*workers));
	AUTO_FREE bool *has_records = calloc(lane_count(job->capture) + 1, sizeof(*has_records));
	struct pipeline pipeline = {
		.job = job,
		.stages = stages,
		.item_size = stages->item_size ? stages->item_size : sizeof(struct ftd_record),
		.planner = { .merge = stages->progress ? NULL : &merge,
		             .summary = job->summary,
		             .has_records = has_records },
		.plan_lock = PTHREAD_MUTEX_INITIALIZER,
		.turn_lock = PTHREAD_MUTEX_INITIALIZER,
		.turn_changed = PTHREAD_COND_INITIALIZER,
	};

	if (!workers || !has_records)
		return error_no_memory(&job->error);
	run_workers(&pipeline, workers, count);
	job->summary = pipeline.planner.summary;
	for (size_t i = 0; i < cpu_count(job->capture); i++)
		job->summary.cpus += has_records[i];
	if (pipeline.error.code)
		job->error = pipeline.error;
	return !job->error.code;
}
