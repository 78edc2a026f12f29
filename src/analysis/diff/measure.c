/* Measures one capture for a diff, and names its rows so that another run would name them alike. */
#include <stdio.h>

#include "analysis/diff/diff.h"
#include "analysis/latency.h"
#include "analysis/profile/profile.h"
#include "analysis/spans/filter.h"
#include "kernel/syscalls.h"

#define NAME_SIZE 256

struct task_runs {
	struct term term; /* its name */
	struct spread times;
};

struct pass {
	struct diff *diff;
	enum which side;
	struct spans *spans;
	const struct model *model;
	struct period period;
	uint64_t last_time, generation; /* at the last record */
	uint64_t *events;               /* counts, by index */
	struct dictionary tasks;
	bool out_of_memory;
};

static void take_record(void *context, const struct ftd_record *record)
{
	struct pass *pass = context;
	struct diff_side *side = &pass->diff->sides[pass->side];

	if (record->kind != FTD_RECORD_EVENT || record->wild ||
	    !period_has(pass->period, record->time))
		return;
	/* Steps are added up, since the clock may restart. */
	uint64_t step = record->time - MIN(pass->last_time, record->time);

	side->length += step;
	side->whole_length += model_doubts(pass->model, pass->generation) ? 0 : step;
	pass->last_time = record->time;
	pass->generation = pass->model->generation;
	pass->events[record->event->index] += spans_record_is_selected(pass->spans);
}

/* A run counts even if it is not whole: a task that hogs a CPU may never leave it. */
static void take_run(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct pass *pass = context;

	(void)record;
	if (!span->pid || !spans_selects(pass->spans, span))
		return;
	uint64_t start = MAX(span->start, pass->period.first);
	uint64_t end = MIN(span->end, pass->period.last);
	struct task_runs *task = dictionary_add(&pass->tasks, view_of(span->comm), sizeof(*task));

	pass->out_of_memory |= !task || !spread_add(&task->times, end - MIN(start, end));
}

/* Numbers that stand apart become '*', as in "ksoftirqd/1", "worker-12" and "frame 1234". */
static void put_without_numbers(const char *name, char *out)
{
	for (size_t i = 0; name[i] && i < NAME_SIZE - 1; i++) {
		bool is_number = is_digit(name[i]) && (!i || !is_letter(name[i - 1])) &&
		                 !(i && is_digit(name[i - 1]));

		*out++ = (char)(is_number ? '*' : name[i]);
		while (is_number && is_digit(name[i + 1]))
			i++;
	}
	*out = '\0';
}

/* Without what differs from run to run, or from build to build. `kind` is NULL for a function. */
static const char *stable_name(const struct span_kind *kind, const char *name, char room[NAME_SIZE])
{
	size_t symbol = 0;

	if (starts_with(name, "0x") || starts_with(name, "<?0x"))
		return "(no symbol)";
	if (kind && kind->is_task_state && starts_with(name, "kworker/"))
		return "kworker/*";
	if (kind && (kind->is_task_state || kind->id == FTD_SPAN_MARKER)) {
		put_without_numbers(name, room);
		return room;
	}
	while (is_word(name[symbol]))
		symbol++;
	/* As in "load_msg+0x3a/0x140" and "finish_task_switch.isra.0". */
	bool is_symbol = !kind || strstr(name, "+0x") || equal(kind->group, "function");

	if (!symbol || !is_symbol)
		return name;
	snprintf(room, NAME_SIZE, "%.*s", (int)symbol, name);
	return room;
}

/* Finds the row that is like this one, or adds it. It moves at the next call. */
static struct diff_row *find_row(struct pass *pass, struct diff_row like)
{
	struct dictionary *rows = &pass->diff->rows;
	char key[2 * NAME_SIZE];
	/* The raw table's "fstat" and "uname" are the named events' "newfstat" and "newuname". */
	bool is_renamed =
		like.kind && like.kind->id == FTD_SPAN_SYSCALL && starts_with(like.name, "new");

	snprintf(key, sizeof(key), "%s %s\n%s", like.what, like.error ? like.error : "",
	         like.name + (is_renamed ? strlen("new") : 0));
	struct diff_row *row = dictionary_add(rows, view_of(key), sizeof(*row));

	if (row && !row->name) {
		like.term = row->term;
		like.name = arena_copy(&rows->arena, view_of(like.name));
		if (like.error && !(like.error = arena_copy(&rows->arena, view_of(like.error))))
			like.name = NULL;
		*row = like;
	}
	pass->out_of_memory |= !row || !row->name;
	return pass->out_of_memory ? NULL : row;
}

static void add_count(struct pass *pass, struct diff_row like, uint64_t count)
{
	struct diff_row *row = count ? find_row(pass, like) : NULL;

	if (row)
		row->counts[pass->side] += count;
}

/* It leaves `times` empty. */
static void add_times(struct pass *pass, struct diff_row like, struct spread *times)
{
	struct diff_row *row = times->count ? find_row(pass, like) : NULL;

	if (!row)
		return;
	row->counts[pass->side] += times->count;
	if (row->type != ROW_COUNT)
		pass->out_of_memory |= !spread_take(&row->times[pass->side], times);
}

/* Whether the call does little but wait for another task, or for time to pass. */
static bool is_waiting_call(const char *name)
{
	static const char *const parts[] = { "wait",  "poll",  "select",  "sleep",
		                             "futex", "pause", "suspend", "vfork" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (strstr(name, parts[i]))
			return true;
	}
	return false;
}

/* Text may not tell the architecture. Then raw calls are numbered as in the other capture. */
static const char *name_of_call(const struct pass *pass, const char *name)
{
	const struct facts *other = pass->diff->sides[!pass->side].capture->facts;
	struct view rest = view_of(name);
	const char *known = NULL;
	uint64_t number;

	if (take_prefix(&rest, "syscall ") && take_number(&rest, 10, &number))
		known = syscall_name(other->architecture, other->machine.long_size,
		                     (int64_t)number);
	return known && !*pass->model->capture->facts->architecture ? known : name;
}

static struct diff_row row_of_group(const struct pass *pass, const struct span_kind *kind,
                                    const char *name, char room[NAME_SIZE])
{
	struct diff_row row = { .type = kind->is_task_state ? ROW_WAIT : ROW_WORK,
		                .what = kind->name,
		                .name = stable_name(kind, name, room),
		                .kind = kind };

	if (kind->id == FTD_SPAN_SYSCALL) {
		row.name = name_of_call(pass, name);
		row.type = is_waiting_call(row.name) ? ROW_WAIT : ROW_SYSCALL;
	} else if (kind->id == FTD_SPAN_ALLOC) {
		row.type = ROW_COUNT; /* an object's life is no time lost */
	} else if (kind->unit) {
		row.type = ROW_SAMPLE;
	}
	return row;
}

static void add_latency(struct pass *pass, struct latency *latency)
{
	struct latency_group *groups = latency->groups.map.items;
	const struct failure *failures = latency->failures.items;
	char room[NAME_SIZE];

	pass->diff->sides[pass->side].sources |= FTD_SPAN_BIT(latency->kind->id);
	/* `runnable` has counted these. */
	if (latency->kind->id == FTD_SPAN_WAKEUP)
		return;
	for (size_t i = 0; i < latency->groups.map.count; i++)
		add_times(pass, row_of_group(pass, latency->kind, groups[i].term.text.data, room),
		          &groups[i].spread);
	for (size_t i = 0; i < latency->failures.count; i++) {
		struct diff_row row = row_of_group(pass, latency->kind, failures[i].group, room);
		const struct diff_row *group = find_row(pass, row);
		char error[FAILURE_NAME_SIZE];

		if (!group)
			return;
		row.type = ROW_FAILURE;
		row.group = (size_t)(group - (struct diff_row *)pass->diff->rows.map.items);
		row.error = failure_name(pass->model->capture, failures[i].number, error);
		add_count(pass, row, failures[i].count);
	}
}

static void add_profile(struct pass *pass, struct profile *profile)
{
	struct diff_side *side = &pass->diff->sides[pass->side];
	const struct span_kind *calls = span_kind_of(FTD_SPAN_CALL);
	char room[NAME_SIZE];

	if (side->capture->facts->lacks_times)
		side->length = side->whole_length = 0;
	side->graph_time = profile->time[ON_CPU];
	side->sources |= (profile->has_evidence[FROM_GRAPH] ? KIND(CALL) : 0) |
	                 (profile->has_evidence[FROM_TRACER] ? TRACER_SOURCE : 0);
	for (uint32_t i = 0; i < profile->functions.map.count; i++) {
		struct profile_function *function = profile_function(profile, i);
		struct diff_row row = { .type = ROW_COUNT, .what = "calls" };

		row.name = stable_name(NULL, function->term.text.data, room);
		add_count(pass, row, function->counts[FROM_TRACER]);
		row.kind = calls;
		row.type = ROW_FUNCTION;
		row.what = "function";
		add_times(pass, row, &function->self_times[ON_CPU]);
		row.type = ROW_WAIT;
		row.what = "off-cpu";
		add_times(pass, row, &function->self_times[OFF_CPU]);
	}
}

static void add_own_rows(struct pass *pass)
{
	struct diff_side *side = &pass->diff->sides[pass->side];
	const struct catalog *catalog = side->capture->catalog;
	struct task_runs *tasks = pass->tasks.map.items;
	struct diff_row row = { .type = ROW_EVENT, .what = "event" };
	char room[NAME_SIZE];

	for (size_t i = 0; i < catalog->count; i++) {
		row.name = catalog->events[i].name;
		add_count(pass, row, pass->events[i]);
		side->records += pass->events[i];
	}
	if (!model_has_switches(pass->model))
		return;
	side->sources |= KIND(RUN);
	row = (struct diff_row){ .type = ROW_CPU,
		                 .what = "cpu",
		                 .kind = span_kind_of(FTD_SPAN_RUN) };
	for (size_t i = 0; i < pass->tasks.map.count; i++) {
		row.name = stable_name(row.kind, tasks[i].term.text.data, room);
		add_times(pass, row, &tasks[i].times);
	}
}

static void pass_free(struct pass *pass)
{
	for (size_t i = 0; i < pass->tasks.map.count; i++)
		spread_free(&((struct task_runs *)pass->tasks.map.items)[i].times);
	dictionary_free(&pass->tasks);
	free(pass->events);
}

bool diff_measure(struct diff *diff, enum which side, struct spans *spans, diff_read_fn *read,
                  void *context, struct ftd_error *error)
{
	const struct ftd_capture *capture = diff->sides[side].capture;
	const struct ftd_question all_kinds = { 0 };
	CLEANUP(pass_free)
	struct pass pass = { .diff = diff,
		             .side = side,
		             .spans = spans,
		             .model = spans_model(spans),
		             .period = span_filter_period(spans_filter(spans)),
		             .last_time = UINT64_MAX,
		             .events = calloc(capture->catalog->count + 1, sizeof(uint64_t)) };
	CLEANUP(latencies_free)
	struct latencies latencies = { .question = &all_kinds,
		                       .has_groups = true,
		                       .groups_tasks_by_name = true };
	CLEANUP(profile_free)
	struct profile profile = { .capture = capture,
		                   .selection = spans_filter(spans)->selection,
		                   .has_self_times = true };
	const struct span_watcher watcher = {
		.kinds = KIND(RUN), .context = &pass, .end = take_run, .record = take_record
	};
	struct ftd_error unanswered = { 0 };

	if (!pass.events)
		return error_no_memory(error);
	if (!latencies_watch(&latencies, spans, error) || !profile_watch(&profile, spans, error) ||
	    !spans_watch(spans, &watcher, error) || (read && !read(spans, context)))
		return false;
	while (spans_next(spans, UINT64_MAX))
		;
	if (!spans_finish(spans, error))
		return false;
	/* A capture with no spans still has events to count. */
	latencies_finish(&latencies, &unanswered);
	for (size_t i = 0; i < latencies.kinds.count; i++)
		add_latency(&pass, &latencies.kinds.items[i]);
	add_profile(&pass, &profile);
	add_own_rows(&pass);
	if (pass.out_of_memory || profile.out_of_memory || unanswered.code == FTD_ERR_MEMORY)
		return error_no_memory(error);
	return true;
}

void diff_free(struct diff *diff)
{
	struct diff_row *rows = diff->rows.map.items;

	for (size_t i = 0; i < diff->rows.map.count; i++) {
		spread_free(&rows[i].times[GOOD]);
		spread_free(&rows[i].times[BAD]);
	}
	dictionary_free(&diff->rows);
	free(diff->changes.items);
}
