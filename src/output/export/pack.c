/* The passes over the records. Each packs every CPU into pages; the survey takes notes too. */
#include "output/export/export.h"

#include "base/threads.h"
#include "stream/lane.h"

#define PROGRESS_STEP 16384                /* records */
#define BYTES_PER_THREAD ((size_t)1 << 20) /* of input, that repay one more */

/* One thread of a pass. A failure sticks in the writer's error. */
struct worker {
	struct exporter *export;
	bool is_survey;
	struct lanes lanes;
	struct page_writer writer;
	struct map tasks;
	struct usage usage;
	struct renderer *renderer; /* NULL unless it fills `usage` */
	struct text line;

	/* Of the CPU in hand. */
	struct lane lane;
	struct exported_cpu *cpu;
	struct ftd_summary summary;
	struct cpu_note last_task; /* that of the record before */
	uint64_t epoch;
	bool is_wild; /* the open page's times are */
};

/* ---- Task names ---- */

/* Whether it comes back from a line of saved_cmdlines as it went in. */
static bool is_plain(const char *comm)
{
	return *comm && view_equal(trim(view_of(comm)), view_of(comm)) && !strpbrk(comm, "\r\n");
}

/* Notes the head's task, and its name if that has changed on this CPU. */
static void note_task(struct worker *worker, const struct ftd_record *head)
{
	struct exported_task *task = map_add(&worker->tasks, (uint64_t)head->pid, sizeof(*task));
	struct cpu_note *note = &worker->last_task;

	if (!allocated(task, worker->writer.error))
		return;
	*note = (struct cpu_note){ head->cpu, page_writer_offset(&worker->writer), NOTE_NAME,
		                   .pid = task->key };
	memcpy(note->comm, head->comm, COMM_SIZE);
	if (task->seen_on != head->lane + 1U) {
		const char *saved = facts_task_name(worker->export->capture->facts, head->pid);

		task->seen_on = head->lane + 1U;
		memset(task->current, 0, COMM_SIZE);
		if (saved && is_plain(saved))
			memcpy(task->current, saved, COMM_SIZE);
	}
	if (memcmp(task->current, head->comm, COMM_SIZE) != 0)
		LIST_PUSH(&worker->cpu->names, worker->writer.error, *note);
	memcpy(task->current, head->comm, COMM_SIZE);
}

/* After the survey: which side file is to have that name. */
static void settle_name(struct exporter *export, const struct cpu_note *name)
{
	struct exported_task *task = map_find(&export->tasks, name->pid, sizeof(*task));
	bool is_known = !equal(name->comm, UNKNOWN_COMM);
	bool is_saved = facts_task_name(export->capture->facts, (int32_t)name->pid);

	/* A switch that is now nearer could name a task that had no name. */
	task->needs_table |= is_saved || !is_plain(name->comm) ||
	                     (!is_known && export->has_switches) ||
	                     (task->current[0] && !equal(task->current, name->comm));
	memcpy(task->current, name->comm, COMM_SIZE);
	if (!is_saved && is_known && is_plain(name->comm))
		memcpy(task->comm, name->comm, COMM_SIZE);
}

/* ---- One CPU ---- */

static void note_gap(struct worker *worker, enum note_kind kind, uint64_t offset)
{
	struct cpu_note note = { worker->lane.head.cpu, offset, kind,
		                 .epoch = kind == NOTE_EPOCH ? worker->epoch : 0 };
	note_list *gaps = &worker->cpu->gaps;
	const struct cpu_note *last = gaps->count ? &gaps->items[gaps->count - 1] : NULL;

	if (worker->is_survey &&
	    (!last || last->kind != kind || last->offset != offset || last->epoch != note.epoch))
		LIST_PUSH(gaps, worker->writer.error, note);
}

static void pack_damage(struct worker *worker, const struct ftd_record *damage)
{
	struct write_job job = *worker->export->job; /* for an error of this thread's own */

	if (damage->damage != FTD_DAMAGE_UNCOMMITTED)
		note_gap(worker, NOTE_GAP, page_writer_offset(&worker->writer));
	if (is_silent_gap(damage))
		return;
	summary_add(&worker->summary, damage);
	if (!job_accept_damage(&job, damage))
		error_copy(worker->writer.error, &job.error);
	/* Pages cannot say that they are damaged, so where bytes were skipped, they mark a loss. */
	if (!damage->data && damage->damage != FTD_DAMAGE_WILD_TIME &&
	    damage->damage != FTD_DAMAGE_UNCOMMITTED)
		page_writer_add_loss(&worker->writer, damage->time, FTD_LOST_UNCOUNTED);
}

static void pack_loss(struct worker *worker, const struct ftd_record *loss)
{
	summary_add(&worker->summary, loss);
	if (loss->loss == FTD_LOSS_OVERWRITTEN)
		worker->cpu->overwritten_at = MAX(loss->time, 1);
	else if (loss->loss == FTD_LOSS_DROPPED)
		worker->cpu->dropped_at = MAX(loss->time, 1);
	else if (loss->loss == FTD_LOSS_UNSAVED)
		worker->cpu->unsaved = loss->lost;
	else
		page_writer_add_loss(&worker->writer, loss->time, loss->lost);
}

HOT_INLINE void survey_record(struct worker *worker, const struct ftd_record *record)
{
	const struct ftd_selection *selection = worker->lanes.selection;
	atomic_bool *is_kept = &worker->export->events[record->event->index].is_kept;

	/* A selection with context leaves out whole stretches of time. */
	if (UNLIKELY(record->follows_gap) && selection && selection->group_starts)
		note_gap(worker, NOTE_GAP, page_writer_offset(&worker->writer));
	summary_add(&worker->summary, record);
	if (UNLIKELY(!atomic_load_explicit(is_kept, memory_order_relaxed)))
		*is_kept = true;
	if (worker->renderer)
		render_lookups(worker->renderer, record, &worker->line);
	if (record->pid > 0 && (worker->last_task.pid != (uint64_t)record->pid ||
	                        memcmp(worker->last_task.comm, record->comm, COMM_SIZE) != 0))
		note_task(worker, record);
}

HOT_INLINE void pack_head(struct worker *worker, const struct ftd_record *head)
{
	struct page_writer *writer = &worker->writer;

	if (UNLIKELY(head->wild != worker->is_wild)) {
		page_writer_close_page(writer);
		worker->is_wild = head->wild;
	}
	if (UNLIKELY(worker->lane.epoch != worker->epoch)) {
		page_writer_close_page(writer);
		worker->epoch = worker->lane.epoch;
		note_gap(worker, NOTE_EPOCH, writer->size);
	}
	if (LIKELY(head->kind == FTD_RECORD_EVENT)) {
		uint32_t size = UNLIKELY(worker->lanes.capture->contents.record_padding)
		                        ? MIN(head->size, event_layout(head->event)->max_size)
		                        : head->size;

		if (worker->is_survey)
			survey_record(worker, head);
		page_writer_add(writer, head->time, head->data, size);
	} else if (head->kind == FTD_RECORD_LOSS) {
		pack_loss(worker, head);
	} else {
		pack_damage(worker, head);
	}
	/* A cut may leave too little to tell that a page is wild, so gaps keep spans from it. */
	if (UNLIKELY(worker->is_wild)) {
		note_gap(worker, NOTE_WILD, writer->size);
		note_gap(worker, NOTE_GAP, page_writer_offset(writer));
	}
}

/* Whether a mark that the selection left out may reach into the cut. */
static bool has_unsure_edges(const struct lane *lane)
{
	const struct ftd_selection *selection = lane->shared->selection;
	const struct ftd_capture *capture = lane->shared->capture;
	const struct contents_cpu *cpu = cpu_at(capture, lane->head.lane);
	const struct cpu_index *index = &capture->index->cpus[lane->head.lane];

	if (selection && selection->group_starts && cpu->pages.size)
		return true;
	if (!selection_has_cpu(selection, lane->head.lane))
		return cpu->pages.size || cpu->gap_count || cpu->about.dropped ||
		       cpu->about.entries || capture->contents.is_live;
	if (!selection || !selection->uses_index)
		return false;
	if (lane_was_read_before(lane) || lane->position.entries > lane->first_drop)
		return true;
	/* Marks pass a period by all the time that they cover, but a count by their place alone. */
	bool goes_by_place = selection->least.epoch || selection->least.key ||
	                     selection->cpus[lane->head.lane].skip ||
	                     capture->index->epochs.count > 1;

	return goes_by_place && (lane->position.has_flaws || cpu->about.dropped || index->unsaved);
}

static void note_edges(struct worker *worker)
{
	bool is_unsure = has_unsure_edges(&worker->lane);

	worker->cpu->was_read_before = lane_was_read_before(&worker->lane);
	/* The counter that shows it is kept only beside records. */
	if (is_unsure || worker->cpu->was_read_before)
		note_gap(worker, NOTE_GAP, 0);
	if (is_unsure)
		note_gap(worker, NOTE_GAP, page_writer_offset(&worker->writer));
}

static bool pack_cpu(struct loop_thread *thread)
{
	struct exporter *export = thread->loop->shared;
	const struct raw_file *input = &cpu_at(export->capture, thread->item)->pages;
	struct worker *worker = thread->state;
	struct exported_cpu *cpu = worker->cpu = &export->cpus[thread->item];
	struct lane *lane = &worker->lane;

	lane_free(lane);
	lane_open(lane, &worker->lanes, thread->item, FIRST_MOMENT);
	worker->writer.index = thread->item;
	worker->writer.size = 0;
	worker->summary = (struct ftd_summary){ 0 };
	worker->last_task.pid = worker->epoch = 0;
	worker->is_wild = false;
	for (uint64_t count = 1; !thread->error.code && lane_advance(lane); count++) {
		pack_head(worker, &lane->head);
		if (UNLIKELY(count % PROGRESS_STEP == 0) && !loop_report(thread, lane_offset(lane)))
			return false;
	}
	if (!lanes_check(&worker->lanes, &thread->error))
		return false;
	note_edges(worker);
	page_writer_finish(&worker->writer);
	if (thread->error.code || !loop_report(thread, input->size))
		return false;
	if (worker->is_survey) {
		cpu->size = worker->writer.size;
		cpu->summary = worker->summary;
	}
	if (worker->writer.size != cpu->size)
		return error_set(
			&thread->error, FTD_ERR_INPUT,
			"%s changed while it was being read; export it once nothing writes to it",
			input->path);
	return true;
}

/* ---- A pass ---- */

static bool start_worker(struct loop_thread *thread)
{
	struct worker *worker = thread->state;
	struct exporter *export = thread->loop->shared;
	const struct machine *machine = &export->capture->facts->machine;

	worker->export = export;
	worker->is_survey = !export->passes_done;
	worker->writer =
		(struct page_writer){ machine, export->emit, export, .error = &thread->error };
	worker->writer.buffer = malloc(PAGE_BUFFER_SIZE + machine->page_size + READ_SLACK);
	if (!lanes_init(&worker->lanes, export->capture, export->job->selection) ||
	    !worker->writer.buffer)
		return error_no_memory(&thread->error);
	worker->lanes.unnamed = !worker->is_survey;
	worker->lanes.shows_gaps = true;
	if (!worker->is_survey || !export->notes_lookups)
		return true;
	worker->renderer = renderer_new(&export->columns);
	if (!worker->renderer || !text_init(&worker->line, MAX_LINE_SIZE))
		return error_no_memory(&thread->error);
	/* The symbols, strings and types that it looks up are noted there. */
	worker->renderer->evaluator.lookup.usage = &worker->usage;
	return true;
}

static void free_worker(void *state)
{
	struct worker *worker = state;

	lane_free(&worker->lane);
	lanes_free(&worker->lanes);
	renderer_free(worker->renderer);
	text_free(&worker->line);
	usage_free(&worker->usage);
	map_free(&worker->tasks);
	free(worker->writer.buffer);
}

static enum event_cut cut_of(const struct ftd_selection *selection, const struct id_rule *rule)
{
	if (!rule->selected || (rule->filter && rule->filter->op != OP_CONSTANT) ||
	    selection->matches || (selection->chosen && !selection->group_starts))
		return CUT_BY_FIELDS;
	return selection->pids.ranges.count || selection->comms.count ? CUT_BY_TASK : CUT_BY_PLACE;
}

static bool add_keys(struct map *to, const struct map *from, size_t item_size)
{
	for (size_t i = 0; i < from->count; i++) {
		if (!map_add(to, *map_item(from, i, item_size), item_size))
			return false;
	}
	return true;
}

/* Adds what one thread of the survey met. */
static bool gather(struct loop_thread *thread)
{
	struct exporter *export = thread->loop->shared;
	const struct worker *worker = thread->state;
	const struct lanes *lanes = &worker->lanes;
	const struct ftd_event *switches = lanes->switch_fields.event;

	export->has_switches = switches && export->events[switches->index].is_kept;
	for (size_t id = 0; lanes->selection && id < lanes->last_rule; id++) {
		const struct id_rule *rule = &lanes->rules[id];

		if (rule->event)
			export->events[rule->event->index].cut = cut_of(lanes->selection, rule);
	}
	for (size_t i = 0; i < worker->usage.types.count; i++)
		usage_add_type(&export->usage, worker->usage.types.items[i]);
	export->usage.out_of_memory |= worker->usage.out_of_memory;
	if (!add_keys(&export->tasks, &worker->tasks, sizeof(struct exported_task)) ||
	    !add_keys(&export->usage.symbols, &worker->usage.symbols, sizeof(uint64_t)) ||
	    !add_keys(&export->usage.strings, &worker->usage.strings, sizeof(uint64_t)))
		return error_no_memory(&thread->error);
	return true;
}

static bool finish_survey(struct exporter *export)
{
	const struct catalog *catalog = export->capture->catalog;

	for (size_t i = 0; export->notes_lookups && i < catalog->count; i++) {
		if (export->events[i].is_kept)
			usage_add_style(&export->usage, event_style(&catalog->events[i]));
	}
	if (export->usage.out_of_memory)
		return error_no_memory(&export->job->error);
	/* So that the output does not depend on which thread met what. */
	map_sort(&export->tasks, sizeof(struct exported_task), compare_keys);
	export->is_blank = true;
	FOR_EACH_OF(const struct exported_cpu, cpu, export->cpus, cpu_count(export->capture)) {
		summary_merge(&export->job->summary, &cpu->summary);
		export->is_blank &= !cpu->size;
		for (size_t i = 0; i < cpu->names.count; i++)
			settle_name(export, &cpu->names.items[i]);
	}
	return true;
}

/* A capture with no page at all would look like a failed copy, so it gets one with only a time. */
static bool emit_blank(struct exporter *export, struct ftd_error *error)
{
	const struct machine *machine = &export->capture->facts->machine;
	AUTO_FREE char *page = calloc(1, machine->page_size);

	if (!page)
		return error_no_memory(error);
	store_uint(page, 8, machine->big_endian, 1);
	return export->emit(export, 0, 0, (struct view){ page, machine->page_size }, error);
}

static bool report_pass(double done, void *context)
{
	const struct exporter *export = context;
	const struct ftd_write_options *options = &export->job->options;

	return options->progress((export->passes_done + done) / export->passes, options->context);
}

bool export_pack(struct exporter *export, pages_fn *emit, bool in_order)
{
	struct write_job *job = export->job;
	uint64_t bytes = capture_bytes(job->capture);
	struct parallel_loop loop = {
		.items = cpu_count(job->capture),
		.threads =
			threads_count(in_order ? 1 : job->options.threads, bytes, BYTES_PER_THREAD),
		.state_size = sizeof(struct worker),
		.shared = export,
		.start = start_worker,
		.run = pack_cpu,
		.gather = export->passes_done ? NULL : gather,
		.free_state = free_worker,
		.progress = job->options.progress ? report_pass : NULL,
		.context = export,
		.work = bytes,
	};

	export->emit = emit;
	if (!parallel_loop_run(&loop, &job->error) ||
	    (!export->passes_done++ && !finish_survey(export)))
		return false;
	return !emit || !export->is_blank || emit_blank(export, &job->error);
}
