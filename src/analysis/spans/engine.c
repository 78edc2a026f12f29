/* Reads the merge, keeps track of which CPUs are blind, and hands each record to its rule. */
#include "analysis/spans/engine.h"

#include "analysis/spans/hongmeng.h"
#include "analysis/spans/keyed.h"
#include "analysis/spans/tasks.h"
#include "base/lines.h"
#include "input/exported.h"

#define MAX_KEY_TEXT 512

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

/* A record that was being written when the machine stopped has nothing after it to miss. */
static bool hides_records(const struct ftd_record *mark)
{
	return mark->kind == FTD_RECORD_LOSS ||
	       (mark->kind == FTD_RECORD_DAMAGE && mark->damage != FTD_DAMAGE_UNCOMMITTED);
}

static void blind_by_mark(struct model *model, struct lane_watch *watch,
                          const struct ftd_record *mark)
{
	watch->cpu->loss = mark->kind == FTD_RECORD_LOSS ? mark->loss : FTD_LOSS_NONE;
	watch->cpu->is_damaged = mark->kind == FTD_RECORD_DAMAGE && !is_silent_gap(mark);
	set_blind(model, watch, true);
}

/*
 * A mark has its place in the merge at the end of its gap, so a CPU is blind as soon as its next
 * item is one. One bad record is known to lie at its own time, and leaves no gap before it.
 */
static void take_announcement(struct spans *spans, const struct ftd_record *mark)
{
	if (hides_records(mark) && !mark->data)
		blind_by_mark(&spans->model, &spans->watches[mark->lane], mark);
}

static void take_mark(struct spans *spans, const struct ftd_record *mark)
{
	struct lane_watch *watch = &spans->watches[mark->lane];
	bool was_blind = watch->is_blind;

	if (!hides_records(mark))
		return;
	blind_by_mark(&spans->model, watch, mark);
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
		size_t count = rule->kind == FTD_SPAN_CALL ? CALL_CALLTIME : RULE_FIELDS;

		hash = hash_fields(hash, hit->record, rule->fields, count);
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

static void apply_other_rules(struct hit hit)
{
	while ((hit.rule = hit.rule->next)) {
		if (hit.rule->act)
			hit.rule->act(&hit);
	}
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
	if (UNLIKELY(!rule->is_bound))
		rules_bind(model, rule, record->event);
	model->now = cpu->last_time = record->time;
	cpu->last_event = record->event;
	/* A call graph in text gives a task that it never names a pid below -1. */
	if (UNLIKELY(record->pid < 0 && (record->pid == -1 || !model->capture->is_text)) ||
	    (UNLIKELY(cpu->lanes > 1) && is_repeat(&hit, watch->bit)))
		return;
	if (UNLIKELY(spans->filter.tests_records))
		model->record_passes = span_filter_passes(&spans->filter, record, queued->ordinal);
	if (UNLIKELY(!hit.task || hit.task->pid != record->pid))
		hit.task = task_of_record(&hit, linux_pid_of(&hit, &watch->idle_pid));
	else if (UNLIKELY(cpu->leaving))
		cpu_finish_switch(model, cpu);
	if (UNLIKELY(!hit.task))
		return;
	hit.task->last_time = record->time;
	hit.task->has_records = true;
	if (UNLIKELY(memcmp(hit.task->record_comm, record->comm, COMM_SIZE) != 0))
		task_follow_name(hit.task, record);
	if (UNLIKELY(rule->next))
		apply_other_rules(hit);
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
	keyed_clear(model, fate);
	/* Waits go first, while the runs that they are behind are still there. */
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = model->tasks.count; i--;) {
			struct traced_task *task = map_pointer_at(&model->tasks, i);

			task_settle_all(model, task);
			if (pass || !task->cpu)
				task_remove(model, task, fate, model->now);
		}
	}
	for (size_t i = 0; i < model->cpu_count; i++) {
		struct traced_cpu *cpu = &model->cpus[i];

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

static void show_record(const struct model *model, const struct ftd_record *record)
{
	for (size_t i = 0; i < model->watchers.count; i++) {
		const struct span_watcher *watcher = &model->watchers.items[i];

		if (watcher->record)
			watcher->record(watcher->context, record);
	}
}

const struct ftd_record *spans_next(struct spans *spans, uint64_t until)
{
	const struct queued_record *queued;
	bool is_shown = true;

	spans->given = NULL;
	for (; (queued = read_ahead_peek(&spans->ahead)) && UNLIKELY(queued->announces_gap);
	     read_ahead_pass(&spans->ahead)) {
		if (spans->epoch != queued->epoch && !is_beyond(queued, until))
			begin_epoch(spans, queued->epoch);
		if (spans->epoch == queued->epoch && spans->model.now < until)
			take_announcement(spans, &queued->record);
	}
	spans->has_more = queued;
	if (UNLIKELY(!queued || is_beyond(queued, until) || spans->model.out_of_memory))
		return NULL;
	read_ahead_pass(&spans->ahead);
	spans->given = queued;
	if (UNLIKELY(spans->epoch != queued->epoch))
		begin_epoch(spans, queued->epoch);
	if (LIKELY(queued->record.kind == FTD_RECORD_EVENT && !queued->record.wild)) {
		struct bound_rule *rule = &spans->rules[queued->record.event->index];

		take_record(spans, queued, rule);
		is_shown = rule->is_shown;
	} else {
		take_mark(spans, &queued->record);
	}
	if (UNLIKELY(is_shown))
		show_record(&spans->model, &queued->record);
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
	spans->watches = calloc(cpu_count(capture) + 1, sizeof(*spans->watches));
	spans->rules = calloc(capture->catalog->count + 1, sizeof(*spans->rules));
	model->cpus = calloc(cpu_count(capture) + 1, sizeof(*model->cpus));
	model->renderer = renderer_new(&model->columns);
	if (!spans->watches || !spans->rules || !model->cpus || !model->renderer ||
	    !text_init(&model->printed, MAX_KEY_TEXT) ||
	    !span_filter_init(&spans->filter, capture, options->selection))
		return error_no_memory(error);
	watch_cpus(spans);
	return true;
}

struct spans *spans_new(const struct ftd_capture *capture, const struct spans_options *options,
                        struct ftd_error *error)
{
	struct spans *spans = calloc(1, sizeof(*spans));

	if (!spans) {
		error_no_memory(error);
		return NULL;
	}
	spans->model.capture = capture;
	spans->model.keeps_ended = options->keeps_ended;
	/* A cut starts as if after a gap. */
	spans->model.generation = exported_cut(&capture->contents, "sched", NULL) != CUT_NONE;
	spans->model.may_have_wakings = catalog_find(capture->catalog, "sched", "sched_waking");
	spans->model.has_wakings = exported_cut(&capture->contents, "sched", "sched_waking");
	spans->model.blank_span.is = (struct ftd_span){ .name = "", .waker = -1 };
	if (!start(spans, options, error))
		spans_free(&spans);
	return spans;
}

bool spans_watch(struct spans *spans, const struct span_watcher *watcher, struct ftd_error *error)
{
	struct model *model = &spans->model;
	bool has_hooks = watcher->begin || watcher->end || watcher->record;

	if (has_hooks && !LIST_PUSH(&model->watchers, error, *watcher))
		return false;
	/* An open softirq shows that one work item interrupts another. */
	model->watched |= watcher->kinds | (watcher->kinds & KIND(WORK) ? KIND(SOFTIRQ) : 0);
	model->has_begin_hooks |= watcher->begin != NULL;
	model->shown |= watcher->record ? ~watcher->skipped_kinds : 0;
	if (!(watcher->kinds & WAITS))
		return true;
	for (struct traced_cpu *cpu = model->cpus; cpu < model->cpus + model->cpu_count; cpu++) {
		if (cpu->has_records && !cpu->runs &&
		    !(cpu->runs = malloc(PAST_RUNS * sizeof(*cpu->runs))))
			return error_no_memory(error);
	}
	return true;
}

void spans_free(struct spans **variable)
{
	struct spans *spans = *variable;

	if (!spans)
		return;
	struct model *model = &spans->model;

	model->watchers.count = 0;
	/* With many tasks, removing each from the map would take far longer. */
	for (size_t i = 0; i < model->tasks.count; i++)
		task_clear(model, map_pointer_at(&model->tasks, i), FTD_SPAN_OPEN, model->now);
	map_free(&model->tasks);
	clear_model(model, FTD_SPAN_OPEN);
	spans_reuse_ended(spans);
	for (size_t i = 0; i < model->cpu_count; i++)
		free(model->cpus[i].runs);
	free(model->cpus);
	free(model->watchers.items);
	map_free(&model->returned);
	map_free(&model->keyed);
	dictionary_free(&model->names);
	map_free(&model->functions);
	map_free(&model->syscalls);
	map_free(&model->printed_values);
	map_free(&model->frame_roles);
	arena_free(&model->arena);
	renderer_free(model->renderer);
	text_free(&model->printed);
	span_filter_free(&spans->filter);
	read_ahead_close(&spans->ahead);
	free(spans->watches);
	free(spans->rules);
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
	keyed_settle(model);
}
