/* Measures one capture for a diff, and names its rows so that another run would name them alike. */

#include "analysis/diff/diff.h"
#include "analysis/latency.h"
#include "analysis/profile/profile.h"

#define NAME_SIZE 256
/* The calls that do little but wait for another task, or for time to pass. */
#define WAITING_CALLS "*wait* *poll* *select* *sleep* *futex* *pause* *suspend* *vfork*"

struct pass {
	const struct diff *diff;
	enum which side;
	struct diff_side *own;
	struct spans *spans;
	const struct span_kind *kinds[SPAN_KINDS]; /* that each kind of span is counted as */
	struct map *rows;               /* pointers, by a hash of a span's kind, name and failure */
	uint32_t open_kinds;            /* those of which a span never ended */
	uint64_t last_time, generation; /* at the last record */
	uint64_t *events;               /* counts, by index */
};

static void take_record(void *context, const struct ftd_record *record)
{
	struct pass *pass = context;
	struct diff_side *side = pass->own;

	if (record->kind != FTD_RECORD_EVENT || record->wild ||
	    !period_has(pass->spans->filter.period, record->time))
		return;
	/* Steps are added up, since the clock may restart. */
	uint64_t step = record->time - MIN(pass->last_time, record->time);

	side->length += step;
	side->whole_length += model_doubts(&pass->spans->model, pass->generation) ? 0 : step;
	pass->last_time = record->time;
	pass->generation = pass->spans->model.generation;
	pass->events[record->event->index] += spans_record_is_selected(pass->spans);
}

/* Numbers that stand apart become '*', as in "ksoftirqd/1", "worker-12" and "frame 1234". */
static const char *without_numbers(const char *name, char room[NAME_SIZE])
{
	char *out = room;

	for (size_t i = 0; i < NAME_SIZE - 1 && name[i];) {
		bool is_joined = i && (is_letter(name[i - 1]) || is_digit(name[i - 1]));
		size_t digits = is_joined ? 0 : strspn(name + i, "0123456789");

		*out++ = (char)(digits ? '*' : name[i]);
		i += MAX(digits, 1);
	}
	*out = '\0';
	return room;
}

/* Without what differs from run to run, or from build to build. `kind` is NULL for a function. */
static const char *stable_name(const struct span_kind *kind, const char *name, char room[NAME_SIZE])
{
	size_t symbol = 0;

	if (starts_with(name, "0x") || starts_with(name, "<?0x"))
		return "(no symbol)";
	if (kind && kind->is_task_state && starts_with(name, "kworker/"))
		return "kworker/*";
	if (kind && (kind->is_task_state || kind->id == FTD_SPAN_MARKER))
		return without_numbers(name, room);
	while (is_word(name[symbol]))
		symbol++;
	/* As in "load_msg+0x3a/0x140" and "finish_task_switch.isra.0". */
	bool is_symbol = !kind || strstr(name, "+0x") || equal(kind->group, "function");

	if (!symbol || !is_symbol)
		return name;
	snprintf(room, NAME_SIZE, "%.*s", (int)symbol, name);
	return room;
}

static uint64_t key_of_row(const struct diff_row *row)
{
	/* The raw table's "fstat" and "uname" are the named events' "newfstat" and "newuname". */
	bool is_renamed =
		row->kind && row->kind->id == FTD_SPAN_SYSCALL && starts_with(row->name, "new");
	uint64_t key = scatter(view_hash(view_of(row->what))) +
	               view_hash(view_of(row->name + (is_renamed ? strlen("new") : 0)));

	return scatter(key) + (row->error ? view_hash(view_of(row->error)) : 0);
}

/* Finds the row that is like this one, or adds it. NULL if memory runs out. */
static struct diff_row *find_row(struct pass *pass, struct diff_row like)
{
	struct diff_side *side = pass->own;
	struct diff_row *row = map_find_pointer(&side->rows, key_of_row(&like));

	if (row)
		return row;
	row = arena_alloc(&side->arena, sizeof(*row));
	like.name = arena_copy(&side->arena, view_of(like.name));
	if (!row || !like.name ||
	    (like.error && !(like.error = arena_copy(&side->arena, view_of(like.error)))) ||
	    !map_set_pointer(&side->rows, key_of_row(&like), row))
		return model_allocated(&pass->spans->model, NULL);
	*row = like;
	return row;
}

/* It leaves `times` empty, which may be NULL. */
static void add_to_row(struct pass *pass, struct diff_row like, uint64_t count,
                       struct spread *times)
{
	struct diff_row *row = count ? find_row(pass, like) : NULL;

	if (!row)
		return;
	row->counts[pass->side] += count;
	if (times)
		pass->spans->model.out_of_memory |= !spread_take(&row->times[pass->side], times);
}

/* Text may not tell the architecture. Then raw calls are numbered as in the other capture. */
static const char *name_of_call(const struct pass *pass, const char *name)
{
	const struct facts *other = pass->diff->sides[!pass->side].capture->facts;
	struct view rest = view_of(name);
	const char *known = NULL;
	uint64_t number;

	if (take_prefix(&rest, "syscall ") && take_number(&rest, 10, &number))
		known = syscall_name(other->architecture, (int64_t)number);
	return known && !*pass->spans->model.capture->facts->architecture ? known : name;
}

/* The row of a group of spans, or of those in it that have one failure. NULL without memory. */
static struct diff_row *find_group_row(struct pass *pass, const struct span_kind *kind,
                                       const char *name, int failure)
{
	struct failure_name error = failure_name(pass->spans->model.capture, failure);
	char room[NAME_SIZE];
	struct diff_row row = { .type = kind->is_task_state ? ROW_WAIT : ROW_WORK,
		                .what = kind->name,
		                .name = stable_name(kind, name, room),
		                .kind = kind };

	if (kind->id == FTD_SPAN_RUN) {
		row.type = ROW_CPU;
	} else if (kind->id == FTD_SPAN_SYSCALL) {
		row.name = name_of_call(pass, name);
		row.type = matches_any(WAITING_CALLS, row.name) ? ROW_WAIT : ROW_SYSCALL;
	} else if (kind->id == FTD_SPAN_ALLOC) {
		row.type = ROW_COUNT; /* an object's life is no time lost */
	} else if (kind->unit) {
		row.type = ROW_SAMPLE;
	}
	if (failure) {
		row.group = key_of_row(&row);
		row.type = ROW_FAILURE;
		row.error = error.text;
	}
	return find_row(pass, row);
}

HOT_INLINE void add_span(struct pass *pass, const struct ftd_span *span, int failure,
                         uint64_t duration)
{
	const struct span_kind *kind = pass->kinds[span->kind];
	const char *name = kind->is_task_state ? span->comm : span->name;
	uint64_t key = scatter(view_hash(view_of(name)) + kind->id) + (unsigned)failure;
	struct diff_row *row = map_find_pointer(pass->rows, key);

	if (UNLIKELY(!row)) {
		if (!(row = find_group_row(pass, kind, name, failure)))
			return;
		pass->spans->model.out_of_memory |= !map_set_pointer(pass->rows, key, row);
	}
	row->counts[pass->side]++;
	if (!failure && row->type != ROW_COUNT)
		pass->spans->model.out_of_memory |= !spread_add(&row->times[pass->side], duration);
}

static void take_span(void *context, const struct ftd_span *span,
                      const struct ftd_record *record UNUSED)
{
	struct pass *pass = context;
	struct period period = pass->spans->filter.period;
	int failure = failure_of(pass->kinds[span->kind], span);

	if (!spans_selects(pass->spans, span))
		return;
	pass->open_kinds |= span->fate == FTD_SPAN_OPEN ? FTD_SPAN_BIT(span->kind) : 0;
	/* A run counts even if it is not whole: a task that hogs a CPU may never leave it. */
	if (span->kind == FTD_SPAN_RUN) {
		uint64_t start = MAX(span->start, period.first), end = MIN(span->end, period.last);

		if (span->pid)
			add_span(pass, span, 0, end - MIN(start, end));
		return;
	}
	/* A wake-up that has a parent is part of that wait. */
	if (span->fate != FTD_SPAN_WHOLE || (span->kind == FTD_SPAN_WAKEUP && span->parent))
		return;
	add_span(pass, span, 0, span->duration);
	if (failure)
		add_span(pass, span, failure, 0);
}

static void add_profile(struct pass *pass, struct profile *profile)
{
	struct diff_side *side = pass->own;
	char room[NAME_SIZE];

	side->graph_time = profile->time[ON_CPU];
	side->sources |= (profile->has_evidence[FROM_GRAPH] ? KIND(CALL) : 0) |
	                 (profile->has_evidence[FROM_TRACER] ? TRACER_SOURCE : 0);
	FOR_EACH(struct profile_function, function, &profile->functions.map) {
		struct spread *on = &function->self_times[ON_CPU],
			      *off = &function->self_times[OFF_CPU];
		const char *name = stable_name(NULL, function->term.text.data, room);
		const struct span_kind *calls = span_kind_of(FTD_SPAN_CALL);

		add_to_row(pass, (struct diff_row){ ROW_COUNT, "calls", .name = name },
		           function->counts[FROM_TRACER], NULL);
		add_to_row(pass, (struct diff_row){ ROW_FUNCTION, "function", name, .kind = calls },
		           on->count, on);
		add_to_row(pass, (struct diff_row){ ROW_WAIT, "off-cpu", name, .kind = calls },
		           off->count, off);
	}
}

/* Counts the events, and notes which kinds the capture turned out to record. */
static void finish_side(struct pass *pass)
{
	struct diff_side *side = pass->own;
	const struct catalog *catalog = side->capture->catalog;

	if (side->capture->facts->lacks_times)
		side->length = side->whole_length = 0;
	for (size_t i = 0; i < catalog->count; i++) {
		add_to_row(pass,
		           (struct diff_row){ ROW_EVENT, "event", .name = catalog->events[i].name },
		           pass->events[i], NULL);
		side->records += pass->events[i];
	}
	side->sources |= pass->spans->model.begun & KIND(RUN);
	for (const struct span_kind *kind = span_kinds; kind < span_kinds + SPAN_KINDS; kind++) {
		bool has_open = pass->open_kinds & counted_kinds(kind);

		if (kind->events && kind_is_recorded(kind, &pass->spans->model, has_open))
			side->sources |= FTD_SPAN_BIT(kind->id);
	}
}

static bool measure_side(struct loop_thread *thread)
{
	struct diff *diff = thread->loop->shared;
	struct diff_side *side = &diff->sides[thread->item];
	struct ftd_error *error = &thread->error;
	const struct spans_options options = { side->selection,
		                               .threads = (diff->threads + 1) / CAPTURES };
	CLEANUP(spans_free) struct spans *spans = spans_new(side->capture, &options, error);

	if (!spans)
		return false;
	CLEANUP(profile_free) struct profile profile = { .has_self_times = true };
	CLEANUP(map_free) struct map rows = { 0 };
	struct pass pass = { diff,          (enum which)thread->item, side, spans,
		             .rows = &rows, .last_time = UINT64_MAX };
	struct span_watcher watcher = { KIND(RUN), .context = &pass, .end = take_span,
		                        .record = take_record };

	pass.events = model_alloc(&spans->model, side->capture->catalog->count * sizeof(uint64_t));
	for (enum ftd_span_kind id = 0; id < SPAN_KINDS; id++) {
		pass.kinds[id] = span_kind_of(id == FTD_SPAN_WAKEUP ? FTD_SPAN_PREEMPTED : id);
		watcher.kinds |= pass.kinds[id]->events ? FTD_SPAN_BIT(id) : 0;
	}
	if (!profile_watch(&profile, spans, error) || !spans_watch(spans, &watcher, error) ||
	    (diff->read && !diff->read(thread, spans, diff->context)))
		return false;
	while (spans_next(spans, UINT64_MAX))
		;
	if (!spans_finish(spans, error))
		return false;
	add_profile(&pass, &profile);
	finish_side(&pass);
	return spans_check(spans, error) && contents_check_memory(&side->capture->contents, error);
}

bool diff_compare(struct diff *diff, struct parallel_loop *loop, struct ftd_error *error)
{
	struct map *rows = &diff->sides[GOOD].rows, *others = &diff->sides[BAD].rows;

	loop->items = CAPTURES;
	loop->threads = threads_count(diff->threads, CAPTURES, 1);
	loop->shared = diff;
	loop->run = measure_side;
	if (!parallel_loop_run(loop, error))
		return false;
	for (size_t i = 0; i < others->count; i++) {
		struct diff_row *other = map_pointer_at(others, i);
		struct diff_row *row = map_find_pointer(rows, key_of_row(other));

		if (row) {
			row->counts[BAD] = other->counts[BAD];
			row->times[BAD] = other->times[BAD];
		} else if (!map_set_pointer(rows, key_of_row(other), other)) {
			return error_no_memory(error);
		}
	}
	return diff_judge(diff, error);
}

void diff_free(struct diff *diff)
{
	for (enum which which = GOOD; which < CAPTURES; which++) {
		struct diff_side *side = &diff->sides[which];

		for (size_t i = 0; i < side->rows.count; i++)
			spread_free(
				&((struct diff_row *)map_pointer_at(&side->rows, i))->times[which]);
		map_free(&side->rows);
		arena_free(&side->arena);
	}
	free(diff->changes.items);
}
