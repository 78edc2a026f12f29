#include "output/export/export.h"

#include "base/bounds.h"
#include "base/threads.h"
#include "output/export/gaps.h"
#include "stream/index.h"
#include "stream/lane.h"
#include "text/line.h"

#define PROGRESS_STEP 16384                /* records */
#define BYTES_PER_THREAD ((size_t)1 << 20) /* of input, that repay one more */

struct pass {
	struct exporter *export;
	pages_fn *emit;
	void *context;
	bool is_survey;
	struct columns columns;
	const struct ftd_event *switches; /* sched_switch, or NULL */
};

struct worker {
	struct pass *pass;
	struct loop_thread *thread;
	struct write_job job; /* a copy, with this thread's totals and error */
	struct lanes lanes;
	bool *events;
	struct map tasks;
	struct usage usage;
	struct renderer *renderer;
	struct text line;
};

static bool is_plain_instance(const char *name)
{
	return name[0] != '.' && !strpbrk(name, "/\n") && strlen(name) <= NAME_MAX;
}

bool export_init(struct exporter *export, struct write_job *job, unsigned passes,
                 bool notes_lookups)
{
	const struct ftd_capture *capture = job->capture;

	*export = (struct exporter){ .job = job,
		                     .capture = capture,
		                     .notes_lookups = notes_lookups,
		                     .passes = passes,
		                     .cpus = calloc(cpu_count(capture) + 1, sizeof(*export->cpus)),
		                     .events = calloc(capture->catalog->count, sizeof(bool)),
		                     .cuts = calloc(capture->catalog->count, 1) };
	for (size_t i = 0; i < cpu_count(capture); i++) {
		if (!is_plain_instance(export_instance(export, i)))
			return error_set(
				&job->error, FTD_ERR_INPUT,
				"%s: '%s' cannot be an instance's name; export that buffer by itself",
				capture->contents.path, export_instance(export, i));
	}
	if (!export->cpus || !export->events || !export->cuts)
		return error_no_memory(&job->error);
	return true;
}

void export_free(struct exporter *export)
{
	for (size_t i = 0; export->cpus && i < cpu_count(export->capture); i++) {
		free(export->cpus[i].namings.items);
		free(export->cpus[i].notes.items);
	}
	free(export->cuts);
	free(export->cpus);
	free(export->events);
	map_free(&export->tasks);
	usage_free(&export->usage);
	draft_close(&export->log);
	draft_close(&export->listed_tasks);
	draft_close(&export->panic);
}

static bool report_pass(double done, void *context)
{
	const struct exporter *export = context;
	const struct ftd_write_options *options = &export->job->options;

	return options->progress((export->passes_done + done) / export->passes, options->context);
}

static bool survey_mark(struct worker *worker, const struct ftd_record *mark)
{
	struct exported_cpu *cpu = &worker->pass->export->cpus[worker->thread->item];

	summary_add(&worker->job.summary, mark);
	if (mark->kind == FTD_RECORD_DAMAGE)
		return job_accept_damage(&worker->job, mark);
	if (mark->loss == FTD_LOSS_OVERWRITTEN)
		cpu->overwritten_at = MAX(mark->time, 1);
	else if (mark->loss == FTD_LOSS_DROPPED)
		cpu->dropped_at = MAX(mark->time, 1);
	else if (mark->loss == FTD_LOSS_UNSAVED)
		cpu->unsaved = mark->lost;
	else if (mark->lost == FTD_LOST_UNCOUNTED)
		cpu->has_uncounted_loss = true;
	else
		cpu->lost += mark->lost;
	return true;
}

/* Pages cannot say that they are damaged, so where bytes were skipped, they mark a loss. */
static bool pack_mark(struct page_writer *writer, const struct ftd_record *mark)
{
	if (mark->kind == FTD_RECORD_LOSS)
		return mark->loss != FTD_LOSS_MARKED ||
		       page_writer_add_loss(writer, mark->time, mark->lost);
	bool is_gap = !mark->data && mark->damage != FTD_DAMAGE_WILD_TIME &&
	              mark->damage != FTD_DAMAGE_UNCOMMITTED;

	return !is_gap || page_writer_add_loss(writer, mark->time, FTD_LOST_UNCOUNTED);
}

/* `last` is the task of the record before. */
HOT_INLINE bool survey_record(struct worker *worker, const struct ftd_record *record,
                              uint64_t offset, struct naming *last)
{
	summary_add(&worker->job.summary, record);
	worker->events[record->event->index] = true;
	if (worker->renderer)
		render_lookups(worker->renderer, record, &worker->line);
	if (record->pid <= 0 || (last->pid == (uint64_t)record->pid &&
	                         memcmp(last->comm, record->comm, COMM_SIZE) == 0))
		return true;
	struct exporter *export = worker->pass->export;

	*last = (struct naming){ record->cpu, (uint64_t)record->pid, offset, "" };
	memcpy(last->comm, record->comm, COMM_SIZE);
	if (!task_names_note(&worker->tasks, export->capture->facts, worker->thread->item, last,
	                     &export->cpus[worker->thread->item].namings))
		return error_no_memory(&worker->job.error);
	return true;
}

HOT_INLINE bool pack_head(struct worker *worker, const struct ftd_record *head,
                          struct page_writer *writer, bool is_survey, struct naming *last)
{
	if (UNLIKELY(head->kind != FTD_RECORD_EVENT)) {
		if (is_silent_gap(head))
			return true;
		return (!is_survey || survey_mark(worker, head)) && pack_mark(writer, head);
	}
	uint32_t size = UNLIKELY(worker->job.capture->contents.record_padding)
	                        ? MIN(head->size, event_layout(head->event)->max_size)
	                        : head->size;

	if (is_survey && !survey_record(worker, head, page_writer_offset(writer), last))
		return false;
	return page_writer_add(writer, head->time, head->data, size);
}

HOT_INLINE bool pack_records(struct worker *worker, struct lane *lane, struct page_writer *writer,
                             bool is_survey)
{
	const struct ftd_selection *selection = worker->job.selection;
	struct gap_tracker gaps = {
		.lane = lane,
		.writer = writer,
		.notes = is_survey ? &worker->pass->export->cpus[lane->head.lane].notes : NULL,
		.has_context = selection && selection->group_starts,
	};
	struct naming last = { 0 };

	for (uint64_t count = 1; lane_advance(lane); count++) {
		if (UNLIKELY(gaps_concern_head(&gaps)) && !gaps_before_head(&gaps))
			return false;
		if (!pack_head(worker, &lane->head, writer, is_survey, &last))
			return false;
		if (UNLIKELY(gaps.is_wild) && !gaps_after_wild_head(&gaps))
			return false;
		if (UNLIKELY(count % PROGRESS_STEP == 0) &&
		    !loop_report(worker->thread, lane_offset(lane)))
			return false;
	}
	return lanes_check(&worker->lanes, &worker->job.error) && gaps_finish(&gaps);
}

static struct page_writer writer_of(const struct pass *pass, size_t index, struct ftd_error *error)
{
	const struct machine *machine = &pass->export->capture->facts->machine;

	return (struct page_writer){
		.machine = machine,
		.emit = pass->emit,
		.context = pass->context,
		.index = index,
		.error = error,
		.buffer = malloc(PAGE_BUFFER_SIZE + machine->page_size + READ_SLACK),
	};
}

static bool pack_cpu(struct worker *worker)
{
	struct exported_cpu *cpu = &worker->pass->export->cpus[worker->thread->item];
	const struct raw_file *input = &cpu_at(worker->job.capture, worker->thread->item)->pages;
	struct page_writer writer =
		writer_of(worker->pass, worker->thread->item, &worker->job.error);
	AUTO_FREE uint8_t *buffer = writer.buffer;
	uint64_t before = worker->job.summary.records;
	CLEANUP(lane_free) struct lane lane;

	lane_init(&lane, &worker->lanes, worker->thread->item, 1);
	if (!buffer)
		return error_no_memory(&worker->job.error);
	lane_rewind(&lane);
	if (!(worker->pass->is_survey ? pack_records(worker, &lane, &writer, true)
	                              : pack_records(worker, &lane, &writer, false)) ||
	    !page_writer_finish(&writer) || !loop_report(worker->thread, input->size))
		return false;
	if (!worker->pass->is_survey && writer.size != cpu->size)
		return error_set(
			&worker->job.error, FTD_ERR_INPUT,
			"%s changed while it was being read; export it once nothing writes to it",
			input->path);
	if (!worker->pass->is_survey)
		return true;
	cpu->size = writer.size;
	cpu->was_read_before = lane_was_read_before(&lane);
	cpu->records = worker->job.summary.records - before;
	worker->job.summary.cpus += cpu->records != 0;
	return true;
}

static bool run_worker(struct loop_thread *thread)
{
	struct worker *worker = thread->state;

	if (!pack_cpu(worker))
		return error_copy(&thread->error, &worker->job.error);
	return true;
}

static bool start_worker(struct loop_thread *thread)
{
	struct worker *worker = thread->state;
	struct pass *pass = thread->loop->shared;
	const struct exporter *export = pass->export;
	const struct ftd_capture *capture = export->capture;

	worker->pass = pass;
	worker->thread = thread;
	worker->job = *export->job;
	worker->job.summary = (struct ftd_summary){ 0 };
	worker->events = calloc(capture->catalog->count, sizeof(bool));
	if (!lanes_init(&worker->lanes, capture, export->job->selection) || !worker->events)
		return error_no_memory(&thread->error);
	worker->lanes.unnamed = !pass->is_survey;
	worker->lanes.shows_gaps = true;
	if (!pass->is_survey || !export->notes_lookups)
		return true;
	worker->renderer = renderer_new(&pass->columns);
	if (!worker->renderer || !text_init(&worker->line, MAX_LINE_SIZE))
		return error_no_memory(&thread->error);
	renderer_note_usage(worker->renderer, &worker->usage);
	return true;
}

static void worker_free(void *state)
{
	struct worker *worker = state;

	lanes_free(&worker->lanes);
	renderer_free(worker->renderer);
	text_free(&worker->line);
	usage_free(&worker->usage);
	map_free(&worker->tasks);
	free(worker->events);
}

static void add_totals(struct ftd_summary *sum, const struct ftd_summary *part)
{
	if (part->last_time && (!sum->last_time || part->first_time < sum->first_time))
		sum->first_time = part->first_time;
	sum->last_time = MAX(sum->last_time, part->last_time);
	sum->records += part->records;
	sum->cpus += part->cpus;
	sum->lost += part->lost;
	sum->uncounted_losses += part->uncounted_losses;
	sum->damaged += part->damaged;
}

static bool add_keys(struct map *to, const struct map *from, size_t item_size)
{
	for (size_t i = 0; i < from->count; i++) {
		if (!map_add(to, *map_item(from, i, item_size), item_size))
			return false;
	}
	return true;
}

static bool take_findings(struct loop_thread *thread)
{
	const struct worker *worker = thread->state;
	struct exporter *export = worker->pass->export;

	worker->pass->switches = worker->lanes.switch_fields.event;
	gaps_note_cuts(&worker->lanes, export->cuts);
	add_totals(&export->job->summary, &worker->job.summary);
	for (size_t i = 0; i < export->capture->catalog->count; i++)
		export->events[i] |= worker->events[i];
	for (size_t i = 0; i < worker->usage.types.count; i++)
		usage_add_type(&export->usage, worker->usage.types.items[i]);
	if (worker->usage.out_of_memory ||
	    !add_keys(&export->tasks, &worker->tasks, sizeof(struct exported_task)) ||
	    !add_keys(&export->usage.symbols, &worker->usage.symbols, sizeof(uint64_t)) ||
	    !add_keys(&export->usage.strings, &worker->usage.strings, sizeof(uint64_t)))
		return error_no_memory(&thread->error);
	return true;
}

static int by_key(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* So that the output does not depend on which thread met what. The items hold only keys so far. */
static bool sort_keys(struct map *map, size_t item_size)
{
	CLEANUP(map_free) struct map unsorted = *map;

	if (unsorted.count)
		qsort(unsorted.items, unsorted.count, item_size, by_key);
	*map = (struct map){ 0 };
	return add_keys(map, &unsorted, item_size);
}

static bool finish_survey(struct exporter *export, const struct ftd_event *switches)
{
	const struct catalog *catalog = export->capture->catalog;

	for (size_t i = 0; export->notes_lookups && i < catalog->count; i++) {
		if (export->events[i])
			usage_add_style(&export->usage, event_style(&catalog->events[i]));
	}
	if (export->usage.out_of_memory ||
	    !sort_keys(&export->tasks, sizeof(struct exported_task)) ||
	    !sort_keys(&export->usage.strings, sizeof(uint64_t)))
		return error_no_memory(&export->job->error);
	for (size_t i = 0; i < cpu_count(export->capture); i++)
		task_names_settle(&export->tasks, export->capture->facts, &export->cpus[i].namings,
		                  switches && export->events[switches->index]);
	return export_gather_reports(export);
}

/* A capture with no page at all would look like a failed copy, so its first CPU gets a blank. */
static bool fill_if_empty(const struct pass *pass)
{
	struct exporter *export = pass->export;

	for (size_t i = 0; i < cpu_count(export->capture); i++) {
		if (export->cpus[i].size)
			return true;
	}
	struct page_writer writer = writer_of(pass, 0, &export->job->error);
	AUTO_FREE uint8_t *buffer = writer.buffer;

	if (!buffer)
		return error_no_memory(&export->job->error);
	export->is_blank = true;
	return page_writer_add_blank(&writer) && page_writer_finish(&writer);
}

bool export_pack(struct exporter *export, pages_fn *emit, void *context, bool in_order)
{
	struct write_job *job = export->job;
	uint64_t bytes = capture_bytes(job->capture);
	struct pass pass = { .export = export,
		             .emit = emit,
		             .context = context,
		             .is_survey = !export->passes_done };
	struct parallel_loop loop = {
		.items = cpu_count(job->capture),
		.threads =
			threads_count(in_order ? 1 : job->options.threads, bytes, BYTES_PER_THREAD),
		.state_size = sizeof(struct worker),
		.shared = &pass,
		.start = start_worker,
		.run = run_worker,
		.gather = pass.is_survey ? take_findings : NULL,
		.free_state = worker_free,
		.progress = job->options.progress ? report_pass : NULL,
		.context = export,
		.work = bytes,
	};

	if (!columns_init(&pass.columns, job->capture, 0, &job->error) ||
	    !parallel_loop_run(&loop, &job->error))
		return false;
	export->passes_done++;
	if (pass.is_survey && !finish_survey(export, pass.switches))
		return false;
	return fill_if_empty(&pass);
}
