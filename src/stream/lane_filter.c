/*
 * Which records a lane gives: those that fit their formats, and whose event, task, fields and time
 * the selection wants.
 */
#include "input/log/log.h"
#include "stream/lane.h"
#include "stream/select/select.h"

static void apply_selection(struct lanes *lanes, struct id_rule *rule)
{
	const struct ftd_selection *selection = lanes->selection;
	const struct ftd_event *event = rule->event;

	rule->selected = !selection->events || selection->events[event->index];
	rule->is_stack = equal(event->system, "ftrace") && ends_with(event->name, "_stack");
	rule->stack_choice = selection->stacks ? selection->stacks[event->index] : STACK_NAMED;
	if (rule->selected && selection->where) {
		rule->filter =
			filter_compile(event, selection->where, &lanes->arena, &rule->needs_name);
		if (!rule->filter &&
		    contents_check_memory(&lanes->capture->contents, &lanes->io.error))
			error_set(&lanes->io.error, FTD_ERR_LIMIT,
			          "the filter is too large to compile for %s", event->name);
		rule->selected = rule->filter && (rule->filter->op != OP_CONSTANT ||
		                                  rule->filter->constant.kind == VALUE_NUMBER);
		selection->seen[event->index] = true;
	}
	rule->needs_name |= selection->comms.count != 0;
}

static void learn_rule(struct lanes *lanes, struct id_rule *rule)
{
	const struct ftd_event *event =
		catalog_by_id(lanes->capture->catalog, (uint32_t)(rule - lanes->rules));
	const struct layout *layout = event ? event_layout(event) : NULL;

	rule->known = true;
	if (!contents_check_memory(&lanes->capture->contents, &lanes->io.error) || !layout ||
	    layout->problem)
		return;
	rule->event = event;
	rule->selected = true;
	rule->has_pid = layout->has_pid;
	rule->min_size = layout->min_size;
	rule->size_range =
		layout->has_locators ? 0 : MIN(layout->max_size, INT32_MAX) - layout->min_size + 1;
	if (lanes->selection)
		apply_selection(lanes, rule);
}

enum ftd_damage lanes_check_record(struct lanes *lanes, struct id_rule *rule, const uint8_t *record,
                                   uint32_t size)
{
	if (!rule->known)
		learn_rule(lanes, rule);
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
	evaluator->cpu = number_value(record->cpu);
	evaluator->comm = bytes_value(record->comm, COMM_SIZE);
	struct value verdict = evaluate(evaluator, filter);

	return verdict.kind == VALUE_NUMBER && verdict.bits;
}

bool lanes_select_fields(struct lanes *lanes, const struct ftd_record *record)
{
	struct id_rule *rule = &lanes->rules[MIN(record->event->id, lanes->last_rule)];

	if (!rule->known)
		learn_rule(lanes, rule);
	return rule->selected &&
	       (!rule->filter || passes_filter(&lanes->evaluator, rule->filter, record));
}

/* The head must be named if its rule says so. */
static bool passes_tests(struct lane *lane, const struct id_rule *rule, uint64_t ordinal)
{
	const struct ftd_selection *selection = lane->shared->selection;
	const struct ftd_record *record = &lane->head;
	struct filter_memory *memory = &lane->memory;
	uint8_t *owner = owner_verdict(memory, record->data);
	bool passes =
		rule->selected && record_bitmap_allows(selection->matches, record->lane, ordinal) &&
		passes_tasks(selection, rule, record, memory) &&
		(!rule->filter || passes_filter(&lane->shared->evaluator, rule->filter, record));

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

/* A message is left out where a selected record of printk:console shows it already. */
OUT_OF_LINE static bool repeats_console(struct lane *lane)
{
	struct lanes *shared = lane->shared;
	const struct ftd_capture *capture = shared->capture;
	const struct ftd_selection *selection = shared->selection;
	const struct console_record *console =
		capture->log->messages.items[lane_ordinal(lane)].shown_by;

	if (!console || shared->repeats_console)
		return false;
	if (!selection)
		return true;
	if (selection->settled &&
	    record_bitmap_has(selection->settled, lane->head.lane, lane_ordinal(lane)))
		return false;
	const char *comm = facts_task_name(capture->facts, console->pid);
	struct ftd_record record = {
		.data = (const uint8_t *)console->bytes.data,
		.size = (uint32_t)console->bytes.size,
		.event = catalog_find(capture->catalog, "printk", "console"),
		.cpu = (uint16_t)cpu_at(capture, console->lane)->about.number
	};

	memcpy(record.comm, comm ? comm : (char[COMM_SIZE]){ UNKNOWN_COMM }, COMM_SIZE);
	return selection_has_cpu(selection, console->lane) &&
	       number_set_has(&selection->pids, (uint32_t)console->pid) &&
	       selection_has_comm(selection, record.comm) && lanes_select_fields(shared, &record);
}

bool lane_is_in_range(struct lane *lane, struct period times)
{
	const struct ftd_selection *selection = lane->shared->selection;
	struct moment moment = lane_moment(lane);

	if (!selection)
		return !is_before(moment, lane->target);
	if (period_is_empty(period_overlap(selection->times, times)) ||
	    !is_before(moment, selection->limit))
		return false;
	bool is_early = is_before(moment, selection->least);

	if (LIKELY(!is_early && !lane->skip))
		return !is_before(moment, lane->target);
	lane->skip -= !is_early;
	/* Its stack trace is left out with it. */
	if (lane->head.kind == FTD_RECORD_EVENT)
		*owner_verdict(&lane->memory, lane->head.data) = REJECTED;
	return false;
}

bool lane_selects_record(struct lane *lane, const struct id_rule *rule)
{
	const struct ftd_selection *selection = lane->shared->selection;
	struct ftd_record *head = &lane->head;
	uint64_t ordinal = lane_ordinal(lane);

	if (rule->needs_name && !lane->comm_is_settled)
		lane_name_task(lane);
	if (selection && (!passes_tests(lane, rule, ordinal) ||
	                  !record_bitmap_allows(selection->chosen, head->lane, ordinal)))
		return false;
	if ((is_log_message(head) && repeats_console(lane)) ||
	    !lane_is_in_range(lane, (struct period){ head->time, head->time }))
		return false;
	head->follows_gap = ordinal != lane->next_ordinal;
	head->opens_group = selection && selection->group_starts &&
	                    record_bitmap_has(selection->group_starts, head->lane, ordinal);
	lane->next_ordinal = ordinal + 1;
	return true;
}
