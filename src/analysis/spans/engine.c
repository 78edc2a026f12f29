/* Reads the merge, keeps track of which CPUs are blind, and hands each record to its rule. */
#include "analysis/spans/engine.h"

#include "input/exported.h"

#define MAX_KEY_TEXT 512

struct lane_watch {
	struct traced_cpu *cpu;
	uint64_t bit; /* among its CPU's lanes */
	bool is_blind;
};

static void set_blind(struct model *model, struct lane_watch *watch, bool is_blind)
{
	if (watch->is_blind == is_blind)
		return;
	watch->is_blind = is_blind;
	model->generation++;
	if (is_blind) {
		watch->cpu->blind_lanes++;
		model->blind_lanes++;
		cpu_lose_track(model, watch->cpu);
	} else {
		watch->cpu->blind_lanes--;
		model->blind_lanes--;
	}
}

/*
 * A mark has its place in the merge at the end of its gap, so it is announced as soon as it is its
 * CPU's next item, and the CPU is blind from then. One bad record is known to lie at its own time,
 * and leaves no gap before or after it. One that was being written when the machine stopped has
 * nothing after it to miss.
 */
static void take_mark(struct spans *spans, const struct queued_record *queued)
{
	const struct ftd_record *mark = &queued->record;
	struct lane_watch *watch = &spans->watches[mark->lane];
	bool is_loss = mark->kind == FTD_RECORD_LOSS, was_blind = watch->is_blind;
	bool is_damage = mark->kind == FTD_RECORD_DAMAGE && mark->damage != FTD_DAMAGE_UNCOMMITTED;

	if ((!is_loss && !is_damage) || (queued->announces_gap && mark->data))
		return;
	watch->cpu->loss = is_loss ? mark->loss : FTD_LOSS_NONE;
	watch->cpu->is_damaged = is_damage && !is_silent_gap(mark);
	set_blind(&spans->model, watch, true);
	if (mark->data)
		set_blind(&spans->model, watch, was_blind);
}

/* Instances that trace the same event each have a record of it, and only the first counts. */
static bool is_repeat(const struct hit *hit, uint64_t lane_bit)
{
	struct traced_cpu *cpu = hit->cpu;
	uint64_t hash = (uint64_t)hit->record->event->id << 32 | (uint32_t)hit->record->pid;

	for (const struct bound_rule *rule = hit->rule; rule; rule = rule->next) {
		/* Each instance takes a call's times by itself. */
		hash = hash_fields(hash, hit->record, rule->fields, FIELD_CALLTIME);
		hash = hash_fields(hash, hit->record, rule->key.fields, rule->key.count);
	}
	for (size_t i = 0; i < RECENT_RECORDS; i++) {
		struct recent_record *recent =
			&cpu->recent[(cpu->recent_count + i) % RECENT_RECORDS];

		if (recent->lanes && recent->hash == hash && !(recent->lanes & lane_bit)) {
			recent->lanes |= lane_bit;
			return true;
		}
	}
	cpu->recent[cpu->recent_count++ % RECENT_RECORDS] =
		(struct recent_record){ hash, lane_bit };
	return false;
}

/* The name on its lines has changed, as it does after an exec. */
static void follow_name(struct traced_task *task, const struct ftd_record *record)
{
	if (task->pid != record->pid || equal(record->comm, UNKNOWN_COMM))
		return;
	if (*task->record_comm)
		memcpy(task->comm, record->comm, COMM_SIZE);
	memcpy(task->record_comm, record->comm, COMM_SIZE);
}

HOT_INLINE void take_record(struct spans *spans, const struct queued_record *queued,
                            struct bound_rule *rule)
{
	struct model *model = &spans->model;
	const struct ftd_record *record = &queued->record;
	struct lane_watch *watch = &spans->watches[record->lane];
	struct traced_cpu *cpu = watch->cpu;
	struct hit hit = { model, record, rule, cpu, cpu->task };

	if (UNLIKELY(watch->is_blind)) {
		set_blind(model, watch, false);
		model->gap_end = record->time;
	}
	if (UNLIKELY(!rule->kinds))
		rules_bind(model, rule, record->event);
	model->now = cpu->last_time = record->time;
	cpu->last_event = record->event;
	/* A call graph in text gives a task that it never names a pid below -1. */
	if (UNLIKELY(record->pid < 0 && (record->pid == -1 || !model->capture->is_text)) ||
	    (UNLIKELY(cpu->lanes > 1) && is_repeat(&hit, watch->bit)))
		return;
	if (UNLIKELY(spans->filter.tests_records))
		model->record_passes = span_filter_passes(&spans->filter, queued);
	if (UNLIKELY(!hit.task || hit.task->pid != record->pid))
		hit.task = task_of_record(&hit);
	else if (UNLIKELY(cpu->leaving))
		cpu_finish_switch(model, cpu);
	if (UNLIKELY(!hit.task))
		return;
	hit.task->last_time = record->time;
	hit.task->has_records = true;
	if (UNLIKELY(memcmp(hit.task->record_comm, record->comm, COMM_SIZE) != 0))
		follow_name(hit.task, record);
	while (UNLIKELY(hit.rule = hit.rule->next)) {
		if (hit.rule->act)
			hit.rule->act(&hit);
	}
	hit.rule = rule;
	if (rule->act)
		rule->act(&hit);
	if (UNLIKELY(cpu->blind_lanes))
		cpu_lose_track(model, cpu);
}

/* Ends every span, and forgets every task. */
static void clear_model(struct model *model, enum ftd_span_fate fate)
{
	for (size_t i = 0; i < model->cpu_count; i++)
		cpu_finish_switch(model, &model->cpus[i]);
	keyed_clear(model, fate, false);
	/* Waits go first, while the runs that they are behind are still there. */
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = model->tasks.count; i--;) {
			struct traced_task *task = map_pointer_at(&model->tasks, i);

			task_settle_all(model, task);
			if (pass || !task->cpu)
				task_remove(model, task, fate, model->now);
		}
	}
	FOR_EACH_OF(struct traced_cpu, cpu, model->cpus, model->cpu_count) {
		task_clear(model, &cpu->idle, fate, model->now);
		cpu->has_switched = false;
		cpu->run_count = 0;
	}
}

static void begin_epoch(struct spans *spans, uint64_t epoch)
{
	clear_model(&spans->model, FTD_SPAN_VOID);
	spans->epoch = epoch;
	for (size_t i = 0; i < cpu_count(spans->model.capture); i++) {
		spans->watches[i].cpu->last_time = 0;
		spans->watches[i].cpu->last_event = NULL;
	}
}

/* At the very time of its last record, a CPU is not yet blind. */
HOT_INLINE bool is_beyond(const struct queued_record *queued, uint64_t until)
{
	return queued->key >= until &&
	       (queued->key > until || queued->record.kind != FTD_RECORD_EVENT);
}

static void reuse_ended(struct model *model)
{
	for (struct open_span *span; (span = model->ended_spans); span_make_spare(model, span))
		model->ended_spans = span->next_spare;
}

const struct ftd_record *spans_next(struct spans *spans, uint64_t until)
{
	const struct queued_record *queued;
	uint32_t kinds = UINT32_MAX; /* that the record begins or ends */

	reuse_ended(&spans->model);
	for (; (queued = read_ahead_peek(&spans->ahead)) && UNLIKELY(queued->announces_gap);
	     read_ahead_pass(&spans->ahead)) {
		if (spans->epoch != queued->epoch && !is_beyond(queued, until))
			begin_epoch(spans, queued->epoch);
		if (spans->epoch == queued->epoch && spans->model.now < until)
			take_mark(spans, queued);
	}
	spans->has_more = queued;
	if (UNLIKELY(!queued || is_beyond(queued, until) || spans->model.out_of_memory))
		return NULL;
	read_ahead_pass(&spans->ahead);
	spans->given = queued;
	if (UNLIKELY(spans->epoch != queued->epoch))
		begin_epoch(spans, queued->epoch);
	if (LIKELY(queued->record.kind == FTD_RECORD_EVENT && !queued->record.wild)) {
		struct bound_rule *rule = &spans->model.rules[queued->record.event->index];

		take_record(spans, queued, rule);
		kinds = rule->kinds;
	} else {
		take_mark(spans, queued);
	}
	for (struct span_watcher *each = spans->model.record_watchers; each; each = each->next) {
		if (kinds & ~each->skipped_kinds)
			each->record(each->context, &queued->record);
	}
	return &queued->record;
}

static void watch_cpus(struct spans *spans)
{
	struct model *model = &spans->model;
	struct traced_cpu *cpu = NULL;

	for (size_t i = 0; i < spans->ahead.merge.count; i++) {
		const struct lane *lane = &spans->ahead.merge.lanes[i];

		if (!cpu || cpu->number != lane->head.cpu) {
			cpu = &model->cpus[model->cpu_count++];
			cpu->number = lane->head.cpu;
			task_init(&cpu->idle, 0);
			cpu->idle.last_cpu = cpu->number;
		}
		cpu->has_records |= lane->state != LANE_DONE;
		spans->watches[i] =
			(struct lane_watch){ .cpu = cpu, .bit = 1ULL << cpu->lanes++ % 64 };
		set_blind(model, &spans->watches[i], lane_was_read_before(lane));
	}
}

static bool start(struct spans *spans, const struct spans_options *options, struct ftd_error *error)
{
	struct model *model = &spans->model;
	const struct ftd_capture *capture = model->capture;

	if (!read_ahead_open(&spans->ahead, capture, options->threads, options->has_helpers,
	                     error) ||
	    !columns_init(&model->columns, capture, 0, error))
		return false;
	spans->watches = model_alloc(model, cpu_count(capture) * sizeof(*spans->watches));
	model->rules = model_alloc(model, capture->catalog->count * sizeof(*model->rules));
	model->cpus = model_alloc(model, cpu_count(capture) * sizeof(*model->cpus));
	model->renderer = renderer_new(&model->columns);
	if (model->out_of_memory || !model->renderer || !text_init(&model->printed, MAX_KEY_TEXT) ||
	    !span_filter_init(&spans->filter, capture, options->selection))
		return error_no_memory(error);
	/* A cut starts as if after a gap. */
	model->generation = exported_cut(&capture->contents, "sched", NULL) != CUT_NONE;
	model->may_have_wakings = catalog_find(capture->catalog, "sched", "sched_waking");
	model->has_wakings = exported_cut(&capture->contents, "sched", "sched_waking");
	model->blank_span.is = (struct ftd_span){ .name = "", .waker = -1 };
	model->no_function.name = "";
	watch_cpus(spans);
	return true;
}

struct spans *spans_new(const struct ftd_capture *capture, const struct spans_options *options,
                        struct ftd_error *error)
{
	struct spans *spans = calloc(1, sizeof(*spans));

	if (!allocated(spans, error))
		return NULL;
	spans->model.capture = capture;
	if (!start(spans, options, error))
		spans_free(&spans);
	return spans;
}

static void append_watcher(struct model *model, struct span_watcher **list,
                           const struct span_watcher *watcher)
{
	while (*list)
		list = &(*list)->next;
	if ((*list = model_alloc(model, sizeof(**list))))
		**list = *watcher;
}

bool spans_watch(struct spans *spans, const struct span_watcher *watcher, struct ftd_error *error)
{
	struct model *model = &spans->model;

	for (unsigned kind = 0; kind < SPAN_KINDS; kind++) {
		if (watcher->kinds & FTD_SPAN_BIT(kind) && (watcher->begin || watcher->end))
			append_watcher(model, &model->watchers[kind], watcher);
	}
	if (watcher->record)
		append_watcher(model, &model->record_watchers, watcher);
	/* An open softirq shows that one work item interrupts another. */
	model->watched |= watcher->kinds | (watcher->kinds & KIND(WORK) ? KIND(SOFTIRQ) : 0);
	model->note_size = MAX(model->note_size, watcher->note_size);
	for (struct traced_cpu *cpu = model->cpus; cpu < model->cpus + model->cpu_count; cpu++) {
		if (watcher->kinds & WAITS && cpu->has_records && !cpu->runs)
			cpu->runs = model_alloc(model, PAST_RUNS * sizeof(*cpu->runs));
	}
	return spans_check(spans, error);
}

void spans_free(struct spans **variable)
{
	struct spans *spans = *variable;

	if (!spans)
		return;
	struct model *model = &spans->model;

	memset(model->watchers, 0, sizeof(model->watchers));
	/* With many tasks, removing each from the map would take far longer. */
	for (size_t i = 0; i < model->tasks.count; i++)
		task_clear(model, map_pointer_at(&model->tasks, i), FTD_SPAN_OPEN, model->now);
	map_free(&model->tasks);
	clear_model(model, FTD_SPAN_OPEN);
	reuse_ended(model);
	map_free(&model->keyed);
	dictionary_free(&model->names);
	map_free(&model->functions);
	map_free(&model->known_names);
	arena_free(&model->arena);
	renderer_free(model->renderer);
	text_free(&model->printed);
	span_filter_free(&spans->filter);
	read_ahead_close(&spans->ahead);
	free(spans);
	*variable = NULL;
}

bool spans_check(const struct spans *spans, struct ftd_error *error)
{
	const struct span_filter *filter = &spans->filter;

	if (!read_ahead_check(&spans->ahead, error) ||
	    (filter->selected_lanes && !lanes_check(&filter->shared, error)))
		return false;
	if (spans->model.out_of_memory)
		return error_no_memory(error);
	return true;
}

/* If most switches are missing, any task may have left its CPU, or got one, since it was seen. */
static void doubt_hidden_tasks(struct model *model)
{
	if (!model_lacks_switches(model))
		return;
	model->generation++;
	for (struct traced_cpu *cpu = model->cpus; cpu < model->cpus + model->cpu_count; cpu++) {
		if (cpu->leaving || cpu->last_time < model->now)
			cpu_lose_track(model, cpu);
	}
}

bool spans_finish(struct spans *spans, struct ftd_error *error)
{
	if (!spans_check(spans, error))
		return false;
	spans->model.record_passes = false;
	doubt_hidden_tasks(&spans->model);
	clear_model(&spans->model, FTD_SPAN_OPEN);
	return spans_check(spans, error);
}

void spans_settle(struct spans *spans, uint64_t time)
{
	struct model *model = &spans->model;

	model->now = time;
	doubt_hidden_tasks(model);
	for (size_t i = 0; i < model->cpu_count; i++)
		cpu_finish_switch(model, &model->cpus[i]);
	for (size_t i = 0; i < model->tasks.count; i++)
		task_settle_all(model, map_pointer_at(&model->tasks, i));
	keyed_clear(model, FTD_SPAN_VOID, true);
}

uint64_t spans_time(const struct spans *spans)
{
	uint64_t time = 0;

	for (size_t i = 0; i < spans->model.cpu_count; i++)
		time = MAX(time, spans->model.cpus[i].last_time);
	return time;
}
