#include "stream/record_filter.h"

#include "stream/select/filter.h"

bool record_filter_init(struct record_filter *filter, const struct ftd_capture *capture,
                        const struct ftd_selection *selection)
{
	*filter = (struct record_filter){ .capture = capture,
		                          .selection = selection,
		                          .rules = calloc(capture->catalog->id_limit + 1,
		                                          sizeof(struct id_rule)),
		                          .last_rule = capture->catalog->id_limit };
	return filter->rules && (!selection || !selection->where ||
	                         evaluator_init(&filter->evaluator, capture->facts));
}

void record_filter_free(struct record_filter *filter)
{
	evaluator_free(&filter->evaluator);
	arena_free(&filter->arena);
	free(filter->rules);
}

static void apply_selection(struct record_filter *filter, struct id_rule *rule,
                            struct ftd_error *error)
{
	const struct ftd_selection *selection = filter->selection;
	const struct ftd_event *event = rule->event;

	rule->selected = !selection->events || selection->events[event->index];
	rule->is_stack = equal(event->system, "ftrace") && ends_with(event->name, "_stack");
	rule->stack_choice = selection->stacks ? selection->stacks[event->index] : STACK_NAMED;
	if (rule->selected && selection->where) {
		rule->filter =
			filter_compile(event, selection->where, &filter->arena, &rule->needs_name);
		if (!rule->filter && contents_check_memory(&filter->capture->contents, error))
			error_set(error, FTD_ERR_LIMIT, "the filter is too large to compile for %s",
			          event->name);
		rule->selected = rule->filter && (rule->filter->op != OP_CONSTANT ||
		                                  rule->filter->constant.kind == VALUE_NUMBER);
		selection->seen[event->index] = true;
	}
	rule->needs_name |= selection->comms.count != 0;
}

static void learn_rule(struct record_filter *filter, struct id_rule *rule, struct ftd_error *error)
{
	const struct ftd_event *event =
		catalog_by_id(filter->capture->catalog, (uint32_t)(rule - filter->rules));
	const struct layout *layout = event ? event_layout(event) : NULL;

	rule->known = true;
	if (!contents_check_memory(&filter->capture->contents, error) || !layout || layout->problem)
		return;
	rule->event = event;
	rule->selected = true;
	rule->has_pid = layout->has_pid;
	rule->min_size = layout->min_size;
	rule->size_range =
		layout->has_locators ? 0 : MIN(layout->max_size, INT32_MAX) - layout->min_size + 1;
	if (filter->selection)
		apply_selection(filter, rule, error);
}

enum ftd_damage record_filter_check(struct record_filter *filter, struct id_rule *rule,
                                    const uint8_t *record, uint32_t size, struct ftd_error *error)
{
	if (!rule->known)
		learn_rule(filter, rule, error);
	if (rule->event)
		return layout_check(event_layout(rule->event), record, size);
	return size < COMMON_SIZE ? FTD_DAMAGE_SHORT_RECORD : FTD_DAMAGE_UNKNOWN_EVENT;
}

static bool passes_comms(const struct ftd_selection *selection, const char *comm,
                         struct filter_memory *memory)
{
	if (memory->comm_verdict == NOT_SEEN || memcmp(memory->comm, comm, COMM_SIZE) != 0) {
		memcpy(memory->comm, comm, COMM_SIZE);
		memory->comm_verdict = selection_has_comm(selection, comm) ? ACCEPTED : REJECTED;
	}
	return memory->comm_verdict == ACCEPTED;
}

/* The log's messages are of no one task, and may tell of any. */
static bool passes_tasks(const struct ftd_selection *selection, const struct id_rule *rule,
                         const struct ftd_record *record, struct filter_memory *memory)
{
	if (UNLIKELY(!rule->has_pid))
		return is_log_message(record) ||
		       !(selection->pids.ranges.count || selection->comms.count);
	return number_set_has(&selection->pids, (uint32_t)record->pid) &&
	       (!selection->comms.count || passes_comms(selection, record->comm, memory));
}

static bool passes_filter(struct evaluator *evaluator, const struct node *filter,
                          const struct ftd_record *record)
{
	evaluator_start(evaluator, record->data, record->size);
	evaluator->context[CONTEXT_CPU] = number_value(record->cpu);
	evaluator->context[CONTEXT_COMM] = bytes_value(record->comm, COMM_SIZE);
	struct value verdict = evaluate(evaluator, filter);

	return verdict.kind == VALUE_NUMBER && verdict.bits;
}

bool record_filter_passes_fields(struct record_filter *filter, const struct ftd_record *record,
                                 struct ftd_error *error)
{
	struct id_rule *rule = record_filter_rule(filter, record->event->id);

	if (!rule->known)
		learn_rule(filter, rule, error);
	return rule->selected &&
	       (!rule->filter || passes_filter(&filter->evaluator, rule->filter, record));
}

bool record_filter_passes(struct record_filter *filter, const struct id_rule *rule,
                          const struct ftd_record *record, uint64_t ordinal,
                          struct filter_memory *memory)
{
	const struct ftd_selection *selection = filter->selection;
	uint8_t *owner = owner_verdict(memory, record->data);
	bool passes = rule->selected &&
	              record_bitmap_allows(selection->matches, record->lane, ordinal) &&
	              passes_tasks(selection, rule, record, memory) &&
	              (!rule->filter || passes_filter(&filter->evaluator, rule->filter, record));

	memory->only_follows =
		rule->is_stack &&
		!(passes && (rule->stack_choice == STACK_NAMED || *owner == NOT_SEEN));
	if (LIKELY(!rule->is_stack)) {
		*owner = passes ? ACCEPTED : REJECTED;
		return passes;
	}
	return rule->stack_choice != STACK_EXCLUDED &&
	       (*owner == ACCEPTED || !memory->only_follows);
}

void selection_warn_of_filter(const struct ftd_selection *selection)
{
	struct catalog *catalog = selection->capture->catalog;
	AUTO_FREE bool *seen = selection->where ? calloc(catalog->count, sizeof(*seen)) : NULL;

	if (selection->where && !seen)
		contents_out_of_memory(capture_contents(selection->capture));
	for (size_t i = 0; seen && i < catalog->count; i++)
		seen[i] = selection->seen[i];
	struct view field =
		seen ? filter_unseen_field(catalog, seen, selection->where) : (struct view){ 0 };

	if (field.size)
		contents_warn(
			capture_contents(selection->capture),
			"none of the selected records has the field '%.*s'; was its event enabled?",
			(int)MIN(field.size, 64), field.data);
}
