#include "output/timeline/plan.h"

#include <stdio.h>

#include "text/marks.h"

#define ON_CPUS (KIND(IRQ) | KIND(VECTOR) | KIND(SOFTIRQ) | KIND(TIMER))
#define ON_TASKS (KIND(MARKER) | KIND(CALL) | KIND(SYSCALL) | KIND(WORK))
/* Their records have fields worth seeing, so are instants as well. */
#define WITH_INSTANTS (KIND(TIMER) | KIND(WORK))
#define MAX_NAME 4000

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

struct cpu_track {
	uint64_t key;
	uint64_t last_switch;
};

static uint64_t clip(const struct timeline *plan, uint64_t time)
{
	return MIN(MAX(time, plan->period.first), plan->period.last);
}

HOT_INLINE struct drawing *add_drawing(struct timeline *plan, enum drawing_kind kind,
                                       struct view bytes)
{
	struct drawing *item = PLANNER_ADD(plan->planner, struct drawing);
	char *copy = memcpy(planner_bytes(plan->planner, bytes.size), bytes.data, bytes.size);

	*item = (struct drawing){ .kind = kind, .bytes = { copy, bytes.size } };
	return item;
}

HOT_INLINE struct drawing *add_of_span(struct timeline *plan, const struct ftd_span *span,
                                       enum drawing_kind kind, uint64_t time, struct view bytes)
{
	struct drawing *item = add_drawing(plan, kind, bytes);

	item->time = clip(plan, time);
	item->cpu = span->cpu;
	item->pid = span->pid;
	memcpy(item->comm, span->comm, COMM_SIZE);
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
	if (task->named & 1U << track)
		return;
	struct drawing *item = add_of_span(plan, slice, DRAW_TRACK_NAME, 0, view_of(""));

	item->track = track;
	memcpy(item->comm, task->comm, COMM_SIZE);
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
	struct drawing *item;

	if (parent && !(*span_note(parent) & BEGUN) && parent->start < plan->period.first &&
	    spans_selects_so_far(plan->spans, parent))
		open_slice(plan, parent, NULL);
	*span_note(span) |= BEGUN;
	name_track(plan, span, track);
	if (record && track == TRACK_SYSCALLS) {
		item = add_of_span(plan, span, DRAW_BEGIN, span->start, data_of(record));
		item->event = record->event;
	} else {
		if (track == TRACK_CALLS)
			name = spans_function_name(plan->spans, span->id);
		if (track == TRACK_SYSCALLS) {
			snprintf(syscall, sizeof(syscall), "sys_%s", name);
			name = syscall;
		}
		item = add_of_span(plan, span, DRAW_BEGIN, span->start,
		                   (struct view){ name, strnlen(name, MAX_NAME) });
	}
	item->track = track;
}

/* What was still open at the end stays so: viewers show it as unfinished, as it was. */
static void close_slice(struct timeline *plan, const struct ftd_span *span,
                        const struct ftd_record *record)
{
	enum track track = track_of(span);
	bool has_fields = record && track == TRACK_SYSCALLS;

	if (!(*span_note(span) & BEGUN)) {
		if (span->fate == FTD_SPAN_NO_BEGIN || !spans_selects(plan->spans, span))
			return;
		open_slice(plan, span, NULL);
	}
	if (span->fate == FTD_SPAN_OPEN)
		return;
	struct drawing *item = add_of_span(plan, span, DRAW_END, span->end,
	                                   has_fields ? data_of(record) : view_of(""));

	item->event = has_fields ? record->event : NULL;
	item->track = track;
	item->fate = span->fate;
}

/* ---- A CPU's track ---- */

static struct cpu_track *find_cpu_track(struct timeline *plan, uint32_t cpu)
{
	struct cpu_track *track = map_add(&plan->cpus, cpu, sizeof(*track));

	plan->planner->out_of_memory |= !track;
	return track;
}

static uint64_t last_time_on(const struct timeline *plan, uint32_t cpu)
{
	return cpu_find(spans_model(plan->spans), cpu)->last_time;
}

static void add_on_cpu(struct timeline *plan, const struct ftd_span *span, enum drawing_kind kind,
                       struct period times, const char *name)
{
	struct drawing *item = add_of_span(plan, span, kind, times.first, view_of(name));

	item->duration = MAX(clip(plan, times.last), item->time) - item->time;
}

/* A run that no switch begins or ends is only a guess from the pids of records. */
static void draw_run(struct timeline *plan, const struct ftd_span *run,
                     const struct ftd_record *record)
{
	struct cpu_track *track = find_cpu_track(plan, run->cpu);

	if (track)
		track->last_switch = run->end;
	if (!run->pid || !(record || *span_note(run)) || !spans_selects(plan->spans, run))
		return;
	if (run->fate == FTD_SPAN_OPEN || run->duration)
		add_on_cpu(plan, run, run->fate == FTD_SPAN_OPEN ? DRAW_OPEN_RUN : DRAW_RUN,
		           (struct period){ run->start, run->end }, "");
}

/* Of a handler that was preempted, only the last part is drawn, so that it nests in a run. */
static void draw_handler(struct timeline *plan, const struct ftd_span *span)
{
	const struct cpu_track *track = find_cpu_track(plan, span->cpu);
	uint64_t end = span->fate == FTD_SPAN_OPEN ? last_time_on(plan, span->cpu) : span->end;

	if (track && spans_selects(plan->spans, span))
		add_on_cpu(plan, span, DRAW_HANDLER,
		           (struct period){ MIN(MAX(span->start, track->last_switch), end), end },
		           handler_title(span).text);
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
	add_on_cpu(plan, &(struct ftd_span){ .cpu = loss->cpu }, DRAW_GAP, gap, name);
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
	bool is_damage = record->kind == FTD_RECORD_DAMAGE;
	struct drawing *item =
		add_drawing(plan, is_damage ? DRAW_DAMAGE : DRAW_RECORD,
	                    is_damage ? view_of(damage_name(record->damage)) : data_of(record));

	item->cpu = record->cpu;
	item->pid = record->pid;
	item->event = record->event;
	/* One wild time would stretch the whole view. */
	item->time =
		record->wild ? MAX(spans_model(plan->spans)->now, plan->first_time) : record->time;
	return !is_damage || job_accept_damage(plan->job, record);
}

static bool finish(struct timeline *plan)
{
	plan->is_finished = true;
	if (!spans_finish(plan->spans, &plan->job->error))
		return false;
	for (size_t i = 0; i < plan->last_losses.count; i++) {
		const struct ftd_record *loss = &plan->last_losses.items[i];

		draw_gap(plan, loss,
		         (struct period){ loss->time, MAX(spans_time(plan->spans), loss->time) });
	}
	return true;
}

/* Viewers sort by time, so the messages may all come last. False once none is left. */
static bool plan_message(struct timeline *plan)
{
	const struct ftd_record *message = &plan->log.head;

	if (!plan->job->capture->log || plan->job->error.code)
		return false;
	bool has_more = lane_advance(&plan->log);

	if (has_more) {
		struct drawing *item = add_drawing(plan, DRAW_MESSAGE, data_of(message));

		item->time = message->time;
		item->event = message->event;
		planner_count(plan->planner, message);
	}
	return lanes_check(&plan->log_lanes, &plan->job->error) && has_more;
}

bool timeline_plan(struct timeline *plan, struct planner *planner)
{
	plan->planner = planner;
	if (UNLIKELY(planner->out_of_memory))
		return false;
	if (UNLIKELY(plan->is_finished))
		return plan_message(plan);
	plan->record_is_drawn = false;
	const struct ftd_record *record = spans_next(plan->spans, UINT64_MAX);

	return record ? plan_record(plan, record) : finish(plan);
}

bool timeline_init(struct timeline *plan, struct write_job *job)
{
	const struct spans_options options = { .selection = job->selection,
		                               .threads = job->options.threads,
		                               .has_helpers = true };
	const struct span_watcher watcher = { .kinds = KIND(RUN) | ON_CPUS | ON_TASKS,
		                              .wants_duplicates = true,
		                              .context = plan,
		                              .begin = begin_span,
		                              .end = end_span };

	*plan = (struct timeline){ .job = job };
	plan->spans = spans_new(job->capture, &options, &job->error);
	if (!plan->spans)
		return false;
	if (job->capture->log) {
		if (!lanes_init(&plan->log_lanes, job->capture, job->selection))
			return error_no_memory(&job->error);
		lane_init(&plan->log, &plan->log_lanes, cpu_count(job->capture), 1);
		lane_rewind(&plan->log);
	}
	plan->period = span_filter_period(spans_filter(plan->spans));
	return spans_watch(plan->spans, &watcher, &job->error);
}

void timeline_free(struct timeline *plan)
{
	spans_free(&plan->spans);
	lane_free(&plan->log);
	lanes_free(&plan->log_lanes);
	free(plan->last_losses.items);
	map_free(&plan->tracks);
	map_free(&plan->cpus);
}
