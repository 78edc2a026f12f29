/*
 * Decides what a timeline shows. It reads the capture through the engine of spans, so a slice has
 * its true ends whatever is selected, and is cut off at the edges of the selected period.
 */

#include "analysis/spans.h"
#include "output/pipeline.h"
#include "output/timeline/drawing.h"
#include "text/marker.h"

#define ON_CPUS (KIND(IRQ) | KIND(VECTOR) | KIND(SOFTIRQ) | KIND(TIMER))
#define ON_TASKS (KIND(MARKER) | KIND(CALL) | KIND(SYSCALL) | KIND(WORK))
/* Their records have fields worth seeing, so are instants as well. */
#define WITH_INSTANTS (KIND(TIMER) | KIND(WORK))
#define MAX_NAME 4000
#define IN_RED ",\"cname\":\"terrible\""
/* Viewers read microseconds into a double, which from about here on loses nanoseconds. */
#define MAX_ABSOLUTE_TIME (1ULL << 50)

/* A span's note. */
enum {
	BEGUN = 1, /* a slice has been opened for it; of a run: a switch began it */
	NAMED = 2, /* a system call that has an event of its own */
};

struct task_tracks {
	uint64_t key;
	char comm[COMM_SIZE];
	uint32_t named; /* a bit for each track that has been given `comm` */
};

/* It is used under the pipeline's lock. */
struct timeline {
	struct write_job *job;
	struct spans *spans;
	struct period period; /* that is selected */
	struct planner *planner;
	struct counter *counters; /* by event index */
	uint64_t *last_switches;  /* their times, by the CPU's number */
	struct map tracks;
	LIST(struct ftd_record) last_losses; /* which reach to the end of the trace */
	struct lanes log_lanes;              /* the engine does not read the log */
	struct lane log;
	uint64_t first_time;
	bool has_first_time;
	bool record_is_drawn; /* as the end of a slice */
	bool is_finished;
};

static uint64_t clip(const struct timeline *plan, uint64_t time)
{
	return MIN(MAX(time, plan->period.first), plan->period.last);
}

HOT_INLINE struct drawing *add_drawing(struct timeline *plan, enum phase phase, uint32_t cpu,
                                       uint64_t time, struct view bytes)
{
	struct drawing *item = PLANNER_ADD(plan->planner, struct drawing);
	char *copy = memcpy(planner_bytes(plan->planner, bytes.size), bytes.data, bytes.size);

	*item = (struct drawing){ phase, TRACK_CPU, time, .cpu = cpu,
		                  .bytes = { copy, bytes.size } };
	return item;
}

static struct view data_of(const struct ftd_record *record)
{
	return (struct view){ (const char *)record->data, record->size };
}

/* ---- A task's tracks ---- */

static enum track track_of(const struct ftd_span *span)
{
	if (span->kind == FTD_SPAN_SYSCALL)
		return *span_note(span) & NAMED ? TRACK_SYSCALLS : TRACK_RAW_SYSCALLS;
	return span->kind == FTD_SPAN_CALL   ? TRACK_CALLS
	       : span->kind == FTD_SPAN_WORK ? TRACK_WORK
	                                     : TRACK_MARKERS;
}

/* It shows the record's fields, if there is one, and otherwise has that name. */
HOT_INLINE struct drawing *add_on_task(struct timeline *plan, const struct ftd_span *span,
                                       enum phase phase, uint64_t time,
                                       const struct ftd_record *record, const char *name)
{
	struct drawing *item = add_drawing(plan, phase, span->cpu, clip(plan, time),
	                                   record ? data_of(record)
	                                          : (struct view){ name, strnlen(name, MAX_NAME) });

	item->track = track_of(span);
	item->pid = span->pid;
	item->event = record ? record->event : NULL;
	return item;
}

/* Every CPU has an idle task of its own. */
static void name_track(struct timeline *plan, const struct ftd_span *slice, enum track track)
{
	uint64_t key = slice->pid ? (uint32_t)slice->pid : 1ULL << 32 | slice->cpu;
	struct task_tracks *task = map_add(&plan->tracks, key, sizeof(*task));

	if (!task) {
		plan->planner->out_of_memory = true;
		return;
	}
	if (memcmp(task->comm, slice->comm, COMM_SIZE) != 0 &&
	    (!task->comm[0] || !equal(slice->comm, UNKNOWN_COMM))) {
		memcpy(task->comm, slice->comm, COMM_SIZE);
		task->named = 0;
	}
	if (!(task->named & 1U << track))
		add_on_task(plan, slice, DRAW_TRACK_NAME, 0, NULL, task->comm);
	task->named |= 1U << track;
}

/* A parent that began before the selected period is opened when something in it is first drawn. */
static void open_slice(struct timeline *plan, const struct ftd_span *span,
                       const struct ftd_record *record)
{
	const struct ftd_span *parent = span->parent;
	enum track track = track_of(span);
	char syscall[NAME_MAX];
	const char *name = span->name;

	if (parent && !(*span_note(parent) & BEGUN) && parent->start < plan->period.first &&
	    spans_selects_so_far(plan->spans, parent))
		open_slice(plan, parent, NULL);
	*span_note(span) |= BEGUN;
	name_track(plan, span, track);
	if (track != TRACK_SYSCALLS)
		record = NULL;
	if (track == TRACK_CALLS)
		name = model_function(&plan->spans->model, span->id)->name;
	if (track == TRACK_SYSCALLS && !record) {
		snprintf(syscall, sizeof(syscall), "sys_%s", name);
		name = syscall;
	}
	add_on_task(plan, span, DRAW_BEGIN, span->start, record, name);
}

/* What was still open at the end stays so: viewers show it as unfinished, as it was. */
static void close_slice(struct timeline *plan, const struct ftd_span *span,
                        const struct ftd_record *record)
{
	static const char *const reasons[FTD_SPAN_EXITED + 1] = {
		[FTD_SPAN_VOID] = ",\"args\":{\"cut short\":\"records are missing\"}",
		[FTD_SPAN_NO_END] = ",\"args\":{\"cut short\":\"its end is not recorded\"}",
	};

	if (!(*span_note(span) & BEGUN)) {
		if (span->fate == FTD_SPAN_NO_BEGIN || !spans_selects(plan->spans, span))
			return;
		open_slice(plan, span, NULL);
	}
	if (span->fate == FTD_SPAN_OPEN)
		return;
	if (track_of(span) != TRACK_SYSCALLS)
		record = NULL;
	add_on_task(plan, span, DRAW_END, span->end, record, "")->members = reasons[span->fate];
}

/* ---- A CPU's track ---- */

static uint64_t last_time_on(const struct timeline *plan, uint32_t cpu)
{
	return cpu_find(&plan->spans->model, cpu)->last_time;
}

static struct drawing *add_slice(struct timeline *plan, uint32_t cpu, uint64_t start, uint64_t end,
                                 const char *name)
{
	struct drawing *item = add_drawing(plan, DRAW_SLICE, cpu, clip(plan, start), view_of(name));

	item->duration = MAX(clip(plan, end), item->time) - item->time;
	return item;
}

/* A run that no switch begins or ends is only a guess from the pids of records. */
static void draw_run(struct timeline *plan, const struct ftd_span *run,
                     const struct ftd_record *record)
{
	bool is_open = run->fate == FTD_SPAN_OPEN;

	plan->last_switches[run->cpu] = run->end;
	if (!run->pid || !(record || *span_note(run)) || !(is_open || run->duration) ||
	    !spans_selects(plan->spans, run))
		return;
	struct drawing *item = add_slice(plan, run->cpu, run->start, run->end, run->comm);

	item->phase = is_open ? DRAW_BEGIN : DRAW_SLICE;
	item->pid = run->pid;
	item->shows_pid = true;
}

/* Of a handler that was preempted, only the last part is drawn, so that it nests in a run. */
static void draw_handler(struct timeline *plan, const struct ftd_span *span)
{
	uint64_t end = span->fate == FTD_SPAN_OPEN ? last_time_on(plan, span->cpu) : span->end;
	uint64_t start = MIN(MAX(span->start, plan->last_switches[span->cpu]), end);

	if (spans_selects(plan->spans, span))
		add_slice(plan, span->cpu, start, end, handler_title(span).text);
}

static void draw_gap(struct timeline *plan, const struct ftd_record *loss, struct period gap)
{
	char name[64];

	if (!selection_has_cpu(plan->job->selection, loss->lane) ||
	    period_is_empty(period_overlap(gap, plan->period)))
		return;
	if (loss->lost == FTD_LOST_UNCOUNTED)
		snprintf(name, sizeof(name), "%s EVENTS", loss_label(loss->loss));
	else
		snprintf(name, sizeof(name), "%s %ju EVENTS", loss_label(loss->loss),
		         (uintmax_t)loss->lost);
	add_slice(plan, loss->cpu, gap.first, gap.last, name)->members = IN_RED;
}

/* A loss lies between its CPU's records, or between one of them and an end of the trace. */
static void plan_loss(struct timeline *plan, const struct ftd_record *loss)
{
	uint64_t since = last_time_on(plan, loss->cpu);

	if (loss->loss == FTD_LOSS_DROPPED || loss->loss == FTD_LOSS_UNSAVED)
		plan->planner->out_of_memory |= !LIST_PUSH(&plan->last_losses, NULL, *loss);
	else
		draw_gap(plan, loss,
		         (struct period){ MIN(since ? since : plan->first_time, loss->time),
		                          loss->time });
}

/* ---- Reading ---- */

static void begin_span(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct timeline *plan = context;
	uint32_t kind = FTD_SPAN_BIT(span->kind);

	plan->record_is_drawn |= !(kind & WITH_INSTANTS);
	*span_note(span) = span->kind == FTD_SPAN_RUN                    ? BEGUN
	                   : record->event->class == EVENT_SYSCALL_ENTER ? NAMED
	                                                                 : 0;
	if (kind & ON_TASKS && period_has(plan->period, span->start) &&
	    spans_selects_so_far(plan->spans, span))
		open_slice(plan, span, record);
}

static void end_span(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct timeline *plan = context;
	uint32_t kind = FTD_SPAN_BIT(span->kind);
	bool is_stray = span->fate == FTD_SPAN_NO_BEGIN;

	plan->record_is_drawn |= record && !(kind & WITH_INSTANTS) && !(kind & ON_CPUS && is_stray);
	if (kind & ON_TASKS)
		close_slice(plan, span, record);
	else if (span->kind == FTD_SPAN_RUN)
		draw_run(plan, span, record);
	else if (!is_stray)
		draw_handler(plan, span);
}

static bool plan_record(struct timeline *plan, const struct ftd_record *record)
{
	struct planner *planner = plan->planner;

	if (UNLIKELY(!plan->has_first_time) && !record->wild) {
		plan->first_time = record->time;
		plan->has_first_time = true;
	}
	if (UNLIKELY(record->kind == FTD_RECORD_LOSS))
		plan_loss(plan, record);
	if (!spans_record_is_selected(plan->spans))
		return true;
	planner_count(planner, record);
	if (plan->record_is_drawn || record->kind == FTD_RECORD_LOSS)
		return true;
	/* One wild time would stretch the whole view. */
	uint64_t time = record->wild ? MAX(plan->spans->model.now, plan->first_time) : record->time;
	char name[64];

	if (UNLIKELY(record->kind == FTD_RECORD_DAMAGE)) {
		snprintf(name, sizeof(name), "DAMAGE %s", damage_name(record->damage));
		add_drawing(plan, DRAW_INSTANT, record->cpu, time, view_of(name))->members = IN_RED;
		return job_accept_damage(plan->job, record);
	}
	struct drawing *item = add_drawing(plan, DRAW_INSTANT, record->cpu, time, data_of(record));

	item->pid = record->pid;
	item->event = record->event;
	item->counter = &plan->counters[record->event->index];
	return true;
}

static bool finish(struct timeline *plan)
{
	plan->is_finished = true;
	if (!spans_finish(plan->spans, &plan->job->error))
		return false;
	FOR_EACH(const struct ftd_record, loss, &plan->last_losses)
		draw_gap(plan, loss,
		         (struct period){ loss->time, MAX(spans_time(plan->spans), loss->time) });
	return true;
}

/* Viewers sort by time, so the messages may all come last. False once none is left. */
static bool plan_message(struct timeline *plan)
{
	const struct ftd_record *message = &plan->log.head;

	if (!plan->job->capture->log || plan->job->error.code)
		return false;
	if (!lane_advance(&plan->log)) {
		lanes_check(&plan->log_lanes, &plan->job->error);
		return false;
	}
	add_drawing(plan, DRAW_INSTANT, FTD_NO_CPU, message->time, data_of(message))->event =
		message->event;
	planner_count(plan->planner, message);
	return true;
}

/* Adds the drawings that the next record settles. False once all have been added. */
static bool plan_next(void *state, struct planner *planner)
{
	struct timeline *plan = state;

	plan->planner = planner;
	if (UNLIKELY(planner->out_of_memory))
		return false;
	if (UNLIKELY(plan->is_finished))
		return plan_message(plan);
	plan->record_is_drawn = false;
	const struct ftd_record *record = spans_next(plan->spans, UINT64_MAX);

	return record ? plan_record(plan, record) : finish(plan);
}

static bool read_ahead(void *plan)
{
	return read_ahead_help(&((struct timeline *)plan)->spans->ahead);
}

static double progress(const void *plan)
{
	return ((const struct timeline *)plan)->spans->ahead.progress;
}

static struct counter counter_of(const struct ftd_event *event)
{
	if (!equal(event->system, "power") ||
	    (!equal(event->name, "cpu_idle") && !equal(event->name, "cpu_frequency")))
		return (struct counter){ .may_be_marker = event_may_be_marker(event) };
	return (struct counter){ .cpu = event_field(event, "cpu_id", FTD_FIELD_INTEGER),
		                 .state = event_field(event, "state", FTD_FIELD_INTEGER) };
}

static void timeline_free(struct timeline *plan)
{
	spans_free(&plan->spans);
	lane_free(&plan->log);
	lanes_free(&plan->log_lanes);
	free(plan->last_losses.items);
	map_free(&plan->tracks);
}

bool write_timeline(struct write_job *job)
{
	/* It changes while other threads draw. */
	CLEANUP(timeline_free) _Alignas(CACHE_LINE) struct timeline plan = { .job = job };
	const struct ftd_capture *capture = job->capture;
	struct columns columns;
	const struct pipeline_stages stages = { .columns = &columns,
		                                .state = &plan,
		                                .item_size = sizeof(struct drawing),
		                                .render = draw_item,
		                                .drain = plan_next,
		                                .begin = draw_start,
		                                .end = draw_end,
		                                .progress = progress,
		                                .read_ahead = read_ahead };
	const struct spans_options options = { job->selection, job->options.threads,
		                               .has_helpers = true };
	const struct span_watcher watcher = { KIND(RUN) | ON_CPUS | ON_TASKS,
		                              .wants_duplicates = true, .context = &plan,
		                              .begin = begin_span, .end = end_span };
	uint64_t origin;

	if (!columns_init(&columns, capture, job->options.text_flags, &job->error) ||
	    !find_origin(capture, &origin, &job->error) ||
	    !(plan.spans = spans_new(capture, &options, &job->error)))
		return false;
	if (origin > MAX_ABSOLUTE_TIME)
		columns.origin = origin;
	plan.period = plan.spans->filter.period;
	plan.counters =
		model_alloc(&plan.spans->model, capture->catalog->count * sizeof(struct counter));
	plan.last_switches = model_alloc(&plan.spans->model, MAX_CPUS * sizeof(uint64_t));
	if (!plan.counters || !plan.last_switches ||
	    (capture->log && !lanes_init(&plan.log_lanes, capture, job->selection)))
		return error_no_memory(&job->error);
	for (size_t i = 0; i < capture->catalog->count; i++)
		plan.counters[i] = counter_of(&capture->catalog->events[i]);
	if (capture->log)
		lane_open(&plan.log, &plan.log_lanes, cpu_count(capture), FIRST_MOMENT);
	return spans_watch(plan.spans, &watcher, &job->error) && pipeline_run(job, &stages);
}
