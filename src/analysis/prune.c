#include "analysis/prune.h"

#include "analysis/spans.h"
#include "base/lines.h"
#include "stream/select/times.h"

/* A record whose call may still turn out too short. */
struct waiting_record {
	uint64_t ordinal;
	uint32_t next; /* an index plus 1, or 0 */
	uint16_t lane;
};

/* What a span's note holds. */
union decision {
	uint64_t note;
	struct {
		uint32_t waiting; /* the latest, as `next` is */
		uint16_t waiting_count;
		bool is_under, is_long;
	};
};

struct known_function {
	uint64_t key;
	bool is_wanted;
};

struct pruner {
	struct spans *spans;
	struct record_bitmap *chosen;
	const char *under;
	uint64_t min_duration;
	struct map functions;
	LIST(struct waiting_record) records;
	uint32_t spare_record;
	struct suggestion suggestion;
	bool has_calls, has_wanted, out_of_memory;
};

static union decision *decision_of(const struct ftd_span *span)
{
	return (union decision *)span_note(span);
}

/* The name may leave out a module, and a suffix of the compiler's such as ".isra.0". */
static bool is_wanted(struct pruner *pruner, uint64_t address)
{
	struct known_function *known = map_find(&pruner->functions, address, sizeof(*known));

	if (LIKELY(known))
		return known->is_wanted;
	const char *name = spans_function_name(pruner->spans, address);
	bool matches = starts_with(name, pruner->under) && !is_word(name[strlen(pruner->under)]);

	suggest(&pruner->suggestion, name);
	pruner->has_wanted |= matches;
	known = map_add(&pruner->functions, address, sizeof(*known));
	pruner->out_of_memory |= !known;
	if (known)
		known->is_wanted = matches;
	return matches;
}

static void keep(struct pruner *pruner, size_t lane, uint64_t ordinal)
{
	pruner->out_of_memory |= !record_bitmap_add(pruner->chosen, lane, ordinal);
}

/* The current record is kept if that call is: now, or once the call turns out long enough. */
static void join(struct pruner *pruner, union decision *decision, const struct ftd_record *record)
{
	if (!decision->is_under)
		return;
	if (decision->is_long) {
		keep(pruner, record->lane, spans_ordinal(pruner->spans));
		return;
	}
	struct waiting_record *waiting = pruner->spare_record
	                                         ? &pruner->records.items[pruner->spare_record - 1]
	                                         : LIST_ADD(&pruner->records);

	pruner->out_of_memory |= !waiting;
	if (!waiting)
		return;
	pruner->spare_record = waiting->next;
	*waiting = (struct waiting_record){ spans_ordinal(pruner->spans), decision->waiting,
		                            record->lane };
	decision->waiting = (uint32_t)(waiting - pruner->records.items) + 1;
	if (decision->waiting_count < UINT16_MAX)
		decision->waiting_count++;
}

static void begin_call(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct pruner *pruner = context;
	union decision *decision = decision_of(span);

	decision->is_under = !pruner->under ||
	                     (span->parent && decision_of(span->parent)->is_under) ||
	                     is_wanted(pruner, span->id);
	decision->is_long = !pruner->min_duration;
	join(pruner, decision, record);
}

/* A call that is not whole is judged by the time for which it is known to have been open. */
static void end_call(void *context, const struct ftd_span *span, const struct ftd_record *record)
{
	struct pruner *pruner = context;
	union decision *decision = decision_of(span),
		       *parent = span->parent ? decision_of(span->parent) : NULL;

	pruner->has_calls = true;
	if (span->fate == FTD_SPAN_NO_BEGIN)
		decision->is_under = !pruner->under || (parent && parent->is_under);
	decision->is_long |= span->duration >= pruner->min_duration;
	if (parent)
		parent->is_long |= decision->is_long;
	if (record)
		join(pruner, decision, record);
	while (decision->waiting) {
		uint32_t number = decision->waiting;
		struct waiting_record *waiting = &pruner->records.items[number - 1];

		if (decision->is_long)
			keep(pruner, waiting->lane, waiting->ordinal);
		decision->waiting = waiting->next;
		waiting->next = pruner->spare_record;
		pruner->spare_record = number;
	}
}

static void take_other_record(void *context, const struct ftd_record *record)
{
	struct pruner *pruner = context;

	if (record->kind != FTD_RECORD_EVENT || record->event->class == EVENT_GRAPH_ENTRY ||
	    record->event->class == EVENT_GRAPH_EXIT)
		return;
	const struct ftd_span *call = spans_open_call(pruner->spans);

	if (!call)
		return;
	union decision *decision = decision_of(call);

	/* A call that is already long enough need not keep its many records waiting. */
	if (decision->waiting_count == UINT16_MAX && record->time >= call->start &&
	    record->time - call->start >= pruner->min_duration)
		decision->is_long = true;
	join(pruner, decision, record);
}

static bool walk(struct pruner *pruner, const struct ftd_capture *capture, struct ftd_error *error)
{
	const struct span_watcher watcher = { .kinds = KIND(CALL),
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
	if (!spans_finish(spans, error))
		return false;
	if (pruner->out_of_memory)
		return error_no_memory(error);
	return true;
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
	pruner.chosen = selection->chosen = record_bitmap_new(lane_count(capture));
	if (!pruner.chosen)
		return error_no_memory(error);
	bool ok = walk(&pruner, capture, error) && check_findings(&pruner, capture, error);

	map_free(&pruner.functions);
	free(pruner.records.items);
	return ok;
}
