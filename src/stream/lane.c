#include "stream/lane.h"

#include <fnmatch.h>

#include "ring/seek.h"
#include "stream/select/filter.h"

#define READ_AHEAD (64U << 10)
#define READ_AHEAD_IN_ALL (2U << 20)

bool lanes_init(struct lanes *lanes, const struct ftd_capture *capture,
                const struct ftd_selection *selection)
{
	*lanes = (struct lanes){
		.capture = capture,
		.selection = selection,
		.rules = calloc(UINT16_MAX + 1, sizeof(struct id_rule)),
		.switch_fields = find_switch_fields(capture->catalog),
		.big_endian = capture->facts->machine.big_endian,
	};
	lanes->picky = selection && (selection->where || selection->comms.count ||
	                             selection->pids.ranges.count || selection->times.first ||
	                             selection->times.last != UINT64_MAX);
	return lanes->rules && (!selection || !selection->where ||
	                        evaluator_init(&lanes->evaluator, capture->facts));
}

void lanes_free(struct lanes *lanes)
{
	raw_io_free(&lanes->io);
	evaluator_free(&lanes->evaluator);
	arena_free(&lanes->arena);
	free(lanes->rules);
}

void lane_init(struct lane *lane, struct lanes *shared, size_t index, size_t company)
{
	const struct contents_cpu *cpu = cpu_at(shared->capture, index);
	size_t read_ahead = MIN(READ_AHEAD, READ_AHEAD_IN_ALL / company) & ~(size_t)4095;

	*lane = (struct lane){ .shared = shared,
		               .head = { .cpu = (uint16_t)cpu->about.number,
		                         .lane = (uint16_t)index } };
	scanner_init(&lane->scanner, &shared->capture->ring, &cpu->pages, &shared->io, read_ahead);
	scanner_init(&lane->scout.scanner, &shared->capture->ring, &cpu->pages, &shared->io,
	             read_ahead);
}

void lane_free(struct lane *lane)
{
	scanner_free(&lane->scanner);
	scanner_free(&lane->scout.scanner);
}

void lane_seek(struct lane *lane, uint64_t time)
{
	const struct ftd_selection *selection = lane->shared->selection;
	struct lane_bounds bounds = selection ? selection->bounds[lane->head.lane]
	                                      : (struct lane_bounds){ .end = UINT64_MAX };

	/* What is to be skipped was counted from the selection's own start. */
	if (bounds.end && !bounds.skip) {
		uint64_t start = seek_start(&lane->scanner, time);

		bounds.start = MAX(bounds.start, start);
	}
	scanner_jump(&lane->scanner, bounds.start);
	lane->end = bounds.end;
	lane->skip = bounds.skip;
	lane->least_key = MAX(time, selection ? selection->least_key : 0);
	lane->key = 0;
	lane->entry = lane->entries_end = NULL;
	lane->phase = PHASE_PAGE;
	lane->scout.started = false;
}

static void learn_rule(struct lanes *lanes, struct id_rule *rule, uint32_t id)
{
	const struct ftd_selection *selection = lanes->selection;
	const struct ftd_event *event = catalog_by_id(lanes->capture->catalog, id);
	const struct layout *layout = event ? event_layout(event) : NULL;

	rule->known = true;
	if (!layout || layout->problem)
		return;
	rule->event = event;
	rule->selected = !selection || !selection->events || selection->events[event->index];
	rule->min_size = layout->min_size;
	rule->size_range =
		layout->has_locators ? 0 : MIN(layout->max_size, INT32_MAX) - layout->min_size + 1;
	if (!rule->selected || !selection || !selection->where)
		return;
	rule->filter = filter_compile(event, selection->where, &lanes->arena, &rule->needs_name);
	if (!rule->filter)
		error_set(&lanes->io.error, FTD_ERR_LIMIT,
		          "the filter is too large to compile for %s", event->name);
	rule->selected = rule->filter && (rule->filter->op != OP_CONSTANT ||
	                                  rule->filter->constant.kind == VALUE_NUMBER);
}

static enum ftd_damage check_record(struct lanes *lanes, struct id_rule *rule, const uint8_t *data,
                                    uint32_t size)
{
	if (size < COMMON_SIZE)
		return FTD_DAMAGE_SHORT_RECORD;
	if (!rule->known)
		learn_rule(lanes, rule, (uint32_t)(rule - lanes->rules));
	return rule->event ? layout_check(event_layout(rule->event), data, size)
	                   : FTD_DAMAGE_UNKNOWN_EVENT;
}

void lane_name_task(struct lane *lane)
{
	struct ftd_record *head = &lane->head;
	static const char unknown[COMM_SIZE] = UNKNOWN_COMM;
	const char *name = facts_task_name(lane->shared->capture->facts, head->pid);

	lane->comm_is_settled = name;
	if (!name)
		name = scout_name(
			&lane->scout, &lane->shared->switch_fields, head->pid, lane->stretch.offset,
			lane->stretch.offset + (uint64_t)(head->data - lane->stretch.bytes));
	memcpy(head->comm, name ? name : unknown, COMM_SIZE);
}

static bool in_window(const struct lane *lane)
{
	const struct ftd_selection *selection = lane->shared->selection;
	uint64_t time = lane->stretch.wild ? lane->stretch.place : lane->head.time;

	return !selection || (time >= selection->times.first && time <= selection->times.last);
}

static bool has_selected_comm(const struct ftd_selection *selection, const char *comm)
{
	for (size_t i = 0; i < selection->comms.count; i++) {
		if (equal(selection->comms.items[i], comm) ||
		    fnmatch(selection->comms.items[i], comm, 0) == 0)
			return true;
	}
	return !selection->comms.count;
}

static bool passes_filter(struct lane *lane, const struct node *filter)
{
	struct evaluator *evaluator = &lane->shared->evaluator;

	evaluator_start(evaluator, lane->head.data, lane->head.size);
	evaluator->context[CONTEXT_CPU] = number_value(lane->head.cpu);
	evaluator->context[CONTEXT_COMM] = bytes_value(lane->head.comm, COMM_SIZE);
	struct value verdict = evaluate(evaluator, filter);

	return verdict.kind == VALUE_NUMBER && verdict.bits;
}

HOT_INLINE bool passes_selection(struct lane *lane, const struct id_rule *rule)
{
	const struct ftd_selection *selection = lane->shared->selection;

	if (!in_window(lane) || !number_set_has(&selection->pids, (uint32_t)lane->head.pid))
		return false;
	if ((rule->needs_name || selection->comms.count) && !lane->comm_is_settled) {
		lane_name_task(lane);
		lane->comm_is_selected = has_selected_comm(selection, lane->head.comm);
	}
	if (selection->comms.count && !lane->comm_is_selected)
		return false;
	return !rule->filter || passes_filter(lane, rule->filter);
}

/* The last hurdle: the records before a seek's target, and before the last N. */
HOT_INLINE bool is_due(struct lane *lane)
{
	if (LIKELY(lane->key >= lane->least_key && !lane->skip))
		return true;
	const struct ftd_selection *selection = lane->shared->selection;

	if (lane->skip && lane->key >= selection->least_key)
		lane->skip--;
	return false;
}

/* Makes the head a loss or a place of damage. These pass every selection but that of time. */
static bool mark(struct lane *lane, enum ftd_damage damage, uint64_t time, uint64_t offset,
                 uint64_t size)
{
	struct ftd_record *head = &lane->head;

	*head = (struct ftd_record){
		.time = time,
		.damaged = { offset, size },
		.detail = damage ? 0 : lane->stretch.page.lost,
		.cpu = head->cpu,
		.lane = head->lane,
		.kind = damage ? FTD_RECORD_DAMAGE : FTD_RECORD_LOSS,
		.damage = (uint8_t)damage,
	};
	lane->key = MIN(MAX(lane->key, time), KEY_DONE - 1);
	lane->comm_is_settled = false;
	return in_window(lane) && is_due(lane);
}

static bool mark_record(struct lane *lane, const struct entry *entry, enum ftd_damage damage)
{
	const struct stretch *stretch = &lane->stretch;
	bool selected = mark(lane, damage, stretch->wild ? stretch->place : entry->time,
	                     stretch->offset + entry->offset, entry->size);

	lane->head.data = stretch->bytes + entry->offset;
	lane->head.size = entry->size;
	return selected;
}

static bool mark_page_damage(struct lane *lane)
{
	const struct stretch *stretch = &lane->stretch;
	uint64_t start = stretch->is_page ? MIN(stretch->page.stop, stretch->size) : 0;
	uint64_t end = stretch->damage == FTD_DAMAGE_BAD_LENGTH ? stretch->page.end : stretch->size;

	return mark(lane, stretch->damage,
	            stretch->page.count && !stretch->wild ? stretch->page.last_time
	                                                  : stretch->place,
	            stretch->offset + start, end - start);
}

/* Does what lies between two pages' records. True if that put something in the head. */
static bool turn_page(struct lane *lane)
{
	struct stretch *stretch = &lane->stretch;
	enum lane_phase phase = lane->phase;

	lane->phase = phase == PHASE_DAMAGE ? PHASE_PAGE : phase + 1;
	switch (phase) {
	case PHASE_PAGE:
		if (lane->scanner.position >= lane->end || !scanner_next(&lane->scanner, stretch)) {
			lane->key = KEY_DONE;
			lane->phase = PHASE_PAGE;
			lane_free(lane);
		}
		return false;
	case PHASE_WILD:
		return stretch->wild && mark(lane, FTD_DAMAGE_WILD_TIME, stretch->place,
		                             stretch->offset, stretch->size);
	case PHASE_LOSS:
		return stretch->page.has_loss &&
		       mark(lane, FTD_DAMAGE_NONE,
		            stretch->page.count && !stretch->wild ? stretch->entries[0].time
		                                                  : stretch->place,
		            0, 0);
	case PHASE_RECORDS:
		lane->entry = stretch->entries;
		lane->entries_end =
			stretch->page.count ? stretch->entries + stretch->page.count : lane->entry;
		lane->latest_key = MIN(stretch->wild ? stretch->place : KEY_DONE, KEY_DONE - 1);
		return false;
	default:
		return stretch->damage && mark_page_damage(lane);
	}
}

HOT_INLINE bool take_entry(struct lane *lane, struct lanes *shared, const struct entry *entry)
{
	const uint8_t *data = lane->stretch.bytes + entry->offset;
	struct id_rule *rule = &shared->rules[load16(data, shared->big_endian)];
	struct ftd_record *head = &lane->head;

	if (UNLIKELY(entry->size - rule->min_size >= rule->size_range)) {
		enum ftd_damage damage = check_record(shared, rule, data, entry->size);

		if (damage)
			return mark_record(lane, entry, damage);
	}
	lane->key = MAX(lane->key, MIN(entry->time, lane->latest_key));
	if (!rule->selected)
		return false;
	int32_t pid = (int32_t)load32(data + COMMON_PID_OFFSET, shared->big_endian);

	lane->comm_is_settled &= pid == head->pid;
	head->time = entry->time;
	head->data = data;
	head->event = rule->event;
	head->size = entry->size;
	head->pid = pid;
	head->kind = FTD_RECORD_EVENT;
	head->damage = FTD_DAMAGE_NONE;
	head->wild = lane->stretch.wild;
	if (shared->picky && !passes_selection(lane, rule))
		return false;
	if (!lane->comm_is_settled && !shared->unnamed)
		lane_name_task(lane);
	return is_due(lane);
}

bool lane_advance(struct lane *lane)
{
	struct lanes *shared = lane->shared;

	for (;;) {
		if (LIKELY(lane->entry != lane->entries_end)) {
			if (LIKELY(take_entry(lane, shared, lane->entry++)))
				return true;
		} else if (lane->key == KEY_DONE) {
			return false;
		} else if (turn_page(lane)) {
			return true;
		}
	}
}
