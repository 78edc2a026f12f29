/* Chooses calls of a call graph. Whether one is kept is known only at its end. */
#include "analysis/narrow.h"
#include "analysis/spans.h"
#include "stream/select/select.h"

/* A record whose call may still turn out too short. */
struct waiting_record {
	struct waiting_record *next;
	uint64_t ordinal;
	uint16_t lane;
};

/* A call's note. */
struct decision {
	struct waiting_record *waiting;
	size_t waiting_count;
	bool is_under, is_long;
};

/* A function's note. */
enum {
	UNSEEN,
	UNWANTED,
	WANTED
};

struct pruner {
	struct spans *spans;
	struct record_bitmap *chosen;
	const char *under;
	uint64_t min_duration;
	struct waiting_record *spare_records;
	struct suggestion suggestion;
	bool has_calls, has_wanted;
};

static struct decision *decision_of(const struct ftd_span *span)
{
	return (struct decision *)span_note(span);
}

/* The name may leave out a module, and a suffix of the compiler's such as ".isra.0". */
static bool is_wanted(struct pruner *pruner, uint64_t address)
{
	struct known_function *function = model_function(&pruner->spans->model, address);

	if (UNLIKELY(function->note == UNSEEN)) {
		bool matches = starts_with(function->name, pruner->under) &&
		               !is_word(function->name[strlen(pruner->under)]);

		suggest(&pruner->suggestion, function->name);
		pruner->has_wanted |= matches;
		function->note = matches ? WANTED : UNWANTED;
	}
	return function->note == WANTED;
}

static void keep(struct pruner *pruner, size_t lane, uint64_t ordinal)
{
	pruner->spans->model.out_of_memory |= !record_bitmap_add(pruner->chosen, lane, ordinal);
}

/* The current record is kept if that call is: now, or once the call turns out long enough. */
static void join(struct pruner *pruner, struct decision *decision, const struct ftd_record *record)
{
	struct waiting_record *waiting = pruner->spare_records;
	uint64_t ordinal = pruner->spans->given->ordinal;

	if (!decision->is_under)
		return;
	if (decision->is_long) {
		keep(pruner, record->lane, ordinal);
	} else if (waiting || (waiting = model_alloc(&pruner->spans->model, sizeof(*waiting)))) {
		pruner->spare_records = waiting->next;
		*waiting = (struct waiting_record){ decision->waiting, ordinal, record->lane };
		decision->waiting = waiting;
		decision->waiting_count++;
	}
}

static bool is_inside_wanted(const struct pruner *pruner, const struct ftd_span *span)
{
	return !pruner->under || (span->parent && decision_of(span->parent)->is_under);
}

static void begin_call(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct pruner *pruner = context;

	*decision_of(span) = (struct decision){
		.is_under = is_inside_wanted(pruner, span) || is_wanted(pruner, span->id),
		.is_long = !pruner->min_duration,
	};
	join(pruner, decision_of(span), record);
}

/* A call that is not whole is judged by the time for which it is known to have been open. */
static void end_call(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct pruner *pruner = context;
	struct decision *decision = decision_of(span);

	pruner->has_calls = true;
	if (span->fate == FTD_SPAN_NO_BEGIN)
		*decision = (struct decision){ .is_under = is_inside_wanted(pruner, span) };
	decision->is_long |= span->duration >= pruner->min_duration;
	if (span->parent)
		decision_of(span->parent)->is_long |= decision->is_long;
	if (record)
		join(pruner, decision, record);
	for (struct waiting_record *waiting; (waiting = decision->waiting);) {
		if (decision->is_long)
			keep(pruner, waiting->lane, waiting->ordinal);
		decision->waiting = waiting->next;
		waiting->next = pruner->spare_records;
		pruner->spare_records = waiting;
	}
}

static void take_other_record(void *context, const struct ftd_record *record)
{
	struct pruner *pruner = context;

	if (record->kind != FTD_RECORD_EVENT || record->event->class == EVENT_GRAPH_ENTRY ||
	    record->event->class == EVENT_GRAPH_EXIT)
		return;
	const struct traced_cpu *cpu = cpu_find(&pruner->spans->model, record->cpu);
	const struct traced_task *task =
		cpu->leaving && cpu->leaving->pid == record->pid ? cpu->leaving : cpu->task;

	if (!task || task->pid != record->pid || !task->open->stacks[STACK_CALLS])
		return;
	const struct ftd_span *call = &task->open->stacks[STACK_CALLS]->is;
	struct decision *decision = decision_of(call);

	/* A call that is already long enough need not keep its many records waiting. */
	if (decision->waiting_count >= UINT16_MAX && record->time >= call->start &&
	    record->time - call->start >= pruner->min_duration)
		decision->is_long = true;
	join(pruner, decision, record);
}

static bool walk(struct pruner *pruner, const struct ftd_capture *capture, struct ftd_error *error)
{
	const struct span_watcher watcher = { .kinds = KIND(CALL),
		                              .note_size = sizeof(struct decision),
		                              .context = pruner,
		                              .begin = begin_call,
		                              .end = end_call,
		                              .record = take_other_record };
	CLEANUP(spans_free)
	struct spans *spans = spans_new(capture, &(struct spans_options){ .threads = 1 }, error);

	if (!spans || !spans_watch(spans, &watcher, error))
		return false;
	pruner->spans = spans;
	while (spans_next(spans, UINT64_MAX))
		;
	return spans_finish(spans, error);
}

static bool check_findings(const struct pruner *pruner, const struct ftd_capture *capture,
                           struct ftd_error *error)
{
	if (!pruner->has_calls)
		return error_set(
			error, FTD_ERR_INPUT,
			"%s: there is no call graph for %s to choose from; enable the tracer function_graph, and trace again",
			capture->contents.path, pruner->under ? "`.under`" : "`.min_duration`");
	if (!pruner->under || pruner->has_wanted || !pruner->suggestion.best[0] ||
	    symbols_range_of(&capture->facts->symbols, view_of(pruner->under)).end)
		return true;
	return error_set(error, FTD_ERR_USAGE, "there is no function '%.128s'; did you mean '%s'?",
	                 pruner->under, pruner->suggestion.best);
}

bool prune_calls(struct ftd_selection *selection, const struct ftd_selection_options *options,
                 struct ftd_error *error)
{
	const struct ftd_capture *capture = selection->capture;
	struct pruner pruner = { .under = options->under,
		                 .suggestion.wanted =
		                         view_of(options->under ? options->under : "") };

	if (options->min_duration &&
	    !parse_length(capture, options->min_duration, &pruner.min_duration, error))
		return false;
	if (!options->under && !capture->is_call_graph) {
		selection->least_duration = pruner.min_duration;
		return true;
	}
	pruner.chosen = selection->chosen = record_bitmap_new(selection);
	if (!pruner.chosen)
		return error_no_memory(error);
	return walk(&pruner, capture, error) && check_findings(&pruner, capture, error);
}
