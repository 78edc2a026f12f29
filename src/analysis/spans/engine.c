/* Reads the merge, keeps track of which CPUs are blind, and hands each record to its rule. */
#include "analysis/spans/engine.h"

#include "analysis/spans/keyed.h"
#include "analysis/spans/scheduler.h"
#include "analysis/spans/stacks.h"
#include "analysis/spans/tasks.h"
#include "base/lines.h"

#define MAX_KEY_TEXT 256
#define WAITS (FTD_SPAN_BIT(FTD_SPAN_WAKEUP) | FTD_SPAN_BIT(FTD_SPAN_PREEMPTED))

static void (*const actions[ACT_COUNT])(const struct cue *cue) = {
	[ACT_SWITCH] = act_switch,
	[ACT_WAKING] = act_wake,
	[ACT_WAKEUP] = act_wake,
	[ACT_FIRST_WAKEUP] = act_wake,
	[ACT_MIGRATE] = act_migrate,
	[ACT_FORK] = act_fork,
	[ACT_EXIT] = act_exit,
	[ACT_ENTER_SYSCALL] = act_enter_syscall,
	[ACT_LEAVE_SYSCALL] = act_leave_syscall,
	[ACT_ENTER_HANDLER] = act_enter_handler,
	[ACT_LEAVE_HANDLER] = act_leave_handler,
	[ACT_MARK] = act_mark,
	[ACT_CALL] = act_call,
	[ACT_RETURN] = act_return,
	[ACT_ISSUE] = act_issue,
	[ACT_REQUEUE] = act_requeue,
	[ACT_COMPLETE] = act_complete,
};

static void set_blind(struct model *model, struct lane_watch *watch, bool is_blind)
{
	if (watch->is_blind == is_blind)
		return;
	watch->is_blind = is_blind;
	model->era++;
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

/*
 * A mark has its place in the merge at the end of its gap, so a CPU is blind as soon as its next
 * item is one. One bad record is known to lie at its own time, and leaves no gap before it.
 */
static void take_omen(struct spans *spans, const struct ftd_record *mark)
{
	if (hides_records(mark) && !mark->data)
		set_blind(&spans->model, &spans->watches[mark->lane], true);
}

static void take_mark(struct spans *spans, const struct ftd_record *mark)
{
	struct lane_watch *watch = &spans->watches[mark->lane];
	bool was_blind = watch->is_blind;

	if (mark->kind == FTD_RECORD_LOSS)
		watch->cpu->loss = mark->loss;
	if (!hides_records(mark))
		return;
	set_blind(&spans->model, watch, true);
	if (mark->data)
		set_blind(&spans->model, watch, was_blind);
}

/* Instances that trace the same event each have a record of it, and only the first counts. */
static bool is_repeat(const struct cue *cue, uint64_t lane_bit)
{
	struct traced_cpu *cpu = cue->cpu;
	uint64_t hash = (uint64_t)cue->record->event->id << 32 | (uint32_t)cue->record->pid;
	/* Each instance takes a call's times by itself. */
	size_t count = cue->rule->kind == FTD_SPAN_CALL ? CALL_CALLTIME : RULE_FIELDS;

	for (unsigned i = 0; i < count; i++) {
		const struct ftd_field *field = cue->rule->fields[i];

		if (field)
			hash = scatter(hash) + (field->kind == FTD_FIELD_STRING
			                                ? view_hash(cue_string(cue, i))
			                                : cue_integer(cue, i));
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

static void bind_rule(struct spans *spans, struct bound_rule *rule, const struct ftd_event *event)
{
	struct model *model = &spans->model;

	rule_bind(rule, event);
	model->begun |= rule->begins;
	model->ended |= rule->ends;
	if (rule->action > ACT_ENTER_SYSCALL && !(model->watcher.kinds & FTD_SPAN_BIT(rule->kind)))
		rule->action = ACT_NONE;
}

HOT_INLINE void take_record(struct spans *spans, const struct fed_record *fed)
{
	struct model *model = &spans->model;
	const struct ftd_record *record = &fed->record;
	struct lane_watch *watch = &spans->watches[record->lane];
	struct bound_rule *rule = &spans->rules[record->event->index];
	struct traced_cpu *cpu = watch->cpu;
	struct cue cue = { model, record, rule, cpu, cpu->task };

	if (UNLIKELY(watch->is_blind))
		set_blind(model, watch, false);
	if (UNLIKELY(!rule->is_bound))
		bind_rule(spans, rule, record->event);
	model->now = cpu->last_time = record->time;
	cpu->last_event = record->event;
	if (UNLIKELY(record->pid < 0) || (UNLIKELY(cpu->lanes > 1) && is_repeat(&cue, watch->bit)))
		return;
	if (UNLIKELY(spans->picker.tests_records))
		model->record_passes = picker_passes(&spans->picker, record, fed->ordinal);
	if (UNLIKELY(!cue.task || cue.task->pid != record->pid))
		cue.task = task_of_record(&cue);
	else if (UNLIKELY(cpu->leaving))
		cpu_finish_switch(model, cpu);
	if (UNLIKELY(!cue.task))
		return;
	cue.task->last_time = record->time;
	cue.task->has_records = true;
	if (UNLIKELY(record->event == spans->custom.end.event))
		custom_end(&cue, spans->custom.end.key);
	if (UNLIKELY(record->event == spans->custom.begin.event))
		custom_begin(&cue, spans->custom.begin.key);
	/* A call graph is nearly all these two, and a jump through the table predicts badly. */
	if (rule->action == ACT_CALL)
		act_call(&cue);
	else if (rule->action == ACT_RETURN)
		act_return(&cue);
	else if (rule->action)
		actions[rule->action](&cue);
	if (UNLIKELY(cpu->blind_lanes))
		cpu_lose_track(model, cpu);
}

/* Ends every span, and forgets every task. */
static void clear_model(struct model *model, enum ftd_span_fate fate)
{
	for (size_t i = 0; i < model->cpu_count; i++)
		cpu_finish_switch(model, &model->cpus[i]);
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
	keyed_clear(model, &model->requests, fate);
	keyed_clear(model, &model->customs, fate);
}

static void begin_run(struct spans *spans, uint64_t run)
{
	clear_model(&spans->model, FTD_SPAN_VOID);
	spans->run = run;
	for (size_t i = 0; i < cpu_count(spans->model.capture); i++) {
		spans->watches[i].cpu->last_time = 0;
		spans->watches[i].cpu->last_event = NULL;
	}
}

/* At the very time of its last record, a CPU is not yet blind. */
HOT_INLINE bool is_beyond(const struct fed_record *fed, uint64_t until)
{
	return fed->key >= until && (fed->key > until || fed->record.kind != FTD_RECORD_EVENT);
}

const struct ftd_record *spans_next(struct spans *spans, uint64_t until)
{
	const struct fed_record *fed;

	spans->given = NULL;
	for (; (fed = feed_peek(&spans->feed)) && UNLIKELY(fed->is_omen); feed_pass(&spans->feed)) {
		if (spans->run != fed->run && !is_beyond(fed, until))
			begin_run(spans, fed->run);
		if (spans->run == fed->run && spans->model.now < until)
			take_omen(spans, &fed->record);
	}
	spans->has_more = fed;
	if (UNLIKELY(!fed || is_beyond(fed, until) || spans->model.out_of_memory))
		return NULL;
	feed_pass(&spans->feed);
	spans->given = fed;
	if (UNLIKELY(spans->run != fed->run))
		begin_run(spans, fed->run);
	if (LIKELY(fed->record.kind == FTD_RECORD_EVENT && !fed->record.wild))
		take_record(spans, fed);
	else
		take_mark(spans, &fed->record);
	return &fed->record;
}

static bool watch_cpus(struct spans *spans)
{
	struct model *model = &spans->model;
	struct traced_cpu *cpu = NULL;

	for (size_t i = 0; i < spans->feed.merge.count; i++) {
		const struct lane *lane = &spans->feed.merge.lanes[i];

		if (!cpu || cpu->number != lane->head.cpu) {
			cpu = &model->cpus[model->cpu_count++];
			cpu->number = lane->head.cpu;
			task_init(&cpu->idle, 0);
			cpu->idle.last_cpu = cpu->number;
		}
		cpu->has_records |= lane->state != LANE_DONE;
		if (cpu->has_records && !cpu->runs && model->watcher.kinds & WAITS &&
		    !(cpu->runs = malloc(PAST_RUNS * sizeof(*cpu->runs))))
			return false;
		spans->watches[i] = (struct lane_watch){ cpu, 1ULL << cpu->lanes++ % 64, false };
		set_blind(model, &spans->watches[i], lane_was_read_before(lane));
	}
	return true;
}

static bool start(struct spans *spans, const struct ftd_selection *selection,
                  struct ftd_error *error)
{
	struct model *model = &spans->model;
	const struct ftd_capture *capture = model->capture;

	if (!feed_open(&spans->feed, capture, model->watcher.threads, model->watcher.has_helpers,
	               error) ||
	    !columns_init(&model->columns, capture, 0, error))
		return false;
	spans->watches = calloc(cpu_count(capture) + 1, sizeof(*spans->watches));
	spans->rules = calloc(capture->catalog->count + 1, sizeof(*spans->rules));
	model->cpus = calloc(cpu_count(capture) + 1, sizeof(*model->cpus));
	model->renderer = renderer_new(&model->columns);
	return (spans->watches && spans->rules && model->cpus && model->renderer &&
	        text_init(&model->printed, MAX_KEY_TEXT) &&
	        picker_init(&spans->picker, capture, selection) && watch_cpus(spans)) ||
	       error_no_memory(error);
}

struct spans *spans_new(const struct ftd_capture *capture, const struct ftd_selection *selection,
                        const struct span_watcher *watcher, struct ftd_error *error)
{
	struct spans *spans = calloc(1, sizeof(*spans));

	if (!spans) {
		error_no_memory(error);
		return NULL;
	}
	spans->model.capture = capture;
	spans->model.watcher = *watcher;
	spans->model.blank_span.is = (struct ftd_span){ .name = "", .waker = -1 };
	if (!start(spans, selection, error))
		spans_free(&spans);
	return spans;
}

void spans_free(struct spans **variable)
{
	struct spans *spans = *variable;

	if (!spans)
		return;
	struct model *model = &spans->model;

	model->watcher.kinds = 0;
	clear_model(model, FTD_SPAN_OPEN);
	for (size_t i = 0; i < model->cpu_count; i++)
		free(model->cpus[i].runs);
	free(model->cpus);
	map_free(&model->tasks);
	map_free(&model->requests);
	map_free(&model->customs);
	dictionary_free(&model->names);
	map_free(&model->functions);
	map_free(&model->syscalls);
	map_free(&model->printed_values);
	arena_free(&model->arena);
	renderer_free(model->renderer);
	text_free(&model->printed);
	picker_free(&spans->picker);
	feed_close(&spans->feed);
	free(spans->watches);
	free(spans->rules);
	free(spans);
	*variable = NULL;
}

bool spans_add_custom(struct spans *spans, const char *begin, const char *end, const char *key,
                      struct ftd_error *error)
{
	return custom_rule_parse(&spans->custom, spans->model.capture->catalog, begin, end, key,
	                         error);
}

bool spans_check(const struct spans *spans, struct ftd_error *error)
{
	const struct picker *picker = &spans->picker;

	return feed_check(&spans->feed, error) &&
	       (!picker->shadows || lanes_check(&picker->shared, error)) &&
	       (!spans->model.out_of_memory || error_no_memory(error));
}

/* If most switches are missing, any task may have left its CPU, or got one, since it was seen. */
static void doubt_hidden_tasks(struct model *model)
{
	if (!model_lacks_switches(model))
		return;
	model->era++;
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
	keyed_settle(model, &model->requests);
}
